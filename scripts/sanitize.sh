#!/usr/bin/env bash
# Runs the unit tests under AddressSanitizer and UndefinedBehaviorSanitizer.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_clang

CXX=clang++-22 cmake --preset sanitize --log-level=WARNING
cmake --build --preset sanitize
ctest --preset sanitize
