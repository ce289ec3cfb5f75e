#!/usr/bin/env bash
# Runs every linter on all code. The C++ ones are version 22, as Debian 12 and later package it.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_clang
install_packages git shellcheck
use_test_environment
pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0

files() { git ls-files --cached --others --exclude-standard -z -- "$@"; }

files '*.cpp' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck --external-sources
ruff check --quiet
ruff format --check --quiet
files '*.py' '*.pyi' ':!tests' | xargs -0 mypy --strict --ignore-missing-imports --explicit-package-bases

# With Clang's precompiled headers, clang-tidy need not parse the standard library again for every file.
CXX=clang++-22 cmake --preset sanitize -DONNX2IR_BUILD_PYTHON=ON --log-level=WARNING
cmake --build --preset sanitize
files '*.cpp' | xargs -0 --max-procs="$(nproc)" --max-args=8 \
  clang-tidy-22 --quiet -p build-sanitize --extra-arg=-I"$PWD/library/include"
