#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them. Arguments go to pytest.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_packages libgtest-dev chromium dpkg-dev file
use_test_environment
scripts/install_releases.sh

cmake --preset test --log-level=WARNING
cmake --build --preset test
ctest --preset test
pytest --quiet --numprocesses=auto tests "$@"
