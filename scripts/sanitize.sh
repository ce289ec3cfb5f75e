#!/usr/bin/env bash
# Runs the unit tests and a sample of the end-to-end tests under AddressSanitizer and UndefinedBehaviorSanitizer, and
# what works on several threads under ThreadSanitizer.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_clang
use_test_environment

# A finding must not pass for a refusal, whose exit status is 1.
export ASAN_OPTIONS=exitcode=66 UBSAN_OPTIONS=exitcode=66:print_stacktrace=1 TSAN_OPTIONS=exitcode=66:halt_on_error=1

# Usage: run_tests PRESET [PYTEST FLAG...]
run_tests() {
  CXX=clang++-22 cmake --preset "$1" --log-level=WARNING
  cmake --build --preset "$1"
  ctest --preset "$1"
  ONNX2IR=build-$1/onnx2ir pytest --quiet --numprocesses=auto "${@:2}"
}

run_tests sanitize --one-in=8 -m "not libraries and not exhaustive" --ignore tests/e2e/python
run_tests threads tests/e2e/cli/test_threads.py
