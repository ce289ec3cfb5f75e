#!/usr/bin/env bash
# Cross-builds dist/onnx2ir.exe with mingw-w64, and checks it under Wine: each model must give the bytes that
# build/onnx2ir gives, through a long path with spaces and other scripts, and the end-to-end tests must pass.
#
#     scripts/check_windows.sh [MODEL.onnx...] [-- PYTEST FLAG...]
set -euo pipefail

models=()
while (($#)) && [[ $1 != -- ]]; do
  models+=("$(realpath "$1")")
  shift
done
shift || true

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/portable.sh
source scripts/portable.sh
install_build_tools
# Without the preloader, the heap now and then lands on an address that Wine needs, and the program does not start.
install_packages g++-mingw-w64-x86-64-posix wine wine64 wine64-preloader
build_libraries windows

build=$portable/windows/onnx2ir
cmake -B "$build" -G Ninja --toolchain cmake/toolchains/windows.cmake -DONNX2IR_SELF_CONTAINED=ON --log-level=WARNING
cmake --build "$build" --target onnx2ir
mkdir -p dist
x86_64-w64-mingw32-strip -o dist/onnx2ir.exe "$build/onnx2ir.exe"
print_notices mingw-w64-common libstdc++6 >dist/NOTICES-windows.txt

export WINEPREFIX=$portable/wine WINEDEBUG=-all LC_ALL=C.UTF-8
work=$(mktemp -d)
trap 'wineserver --kill; rm -rf "$work"' EXIT
mkdir -p "$WINEPREFIX"
wineserver --persistent
wineboot --init >/dev/null 2>&1
printf '#!/bin/sh\nexec wine %q "$@"\n' "$PWD/dist/onnx2ir.exe" >"$work/onnx2ir"
chmod +x "$work/onnx2ir"

folder=$work/$(printf 'мои модели 模型/%.0s' {1..20})
mkdir -p "$folder"
for model in "$PWD/models/digits.onnx" "${models[@]}"; do
  cp "$model" "$folder/сеть 1.onnx"
  for version in 11 7; do
    rm -rf "$work/linux" "$folder/выход"
    build/onnx2ir "$model" -o "$work/linux/net.xml" --ir-version "$version" --silent
    "$work/onnx2ir" "$folder/сеть 1.onnx" -o "$folder/выход/net.xml" --ir-version "$version" --silent
    diff --recursive --brief "$work/linux" "$folder/выход"
  done
done
echo "$((${#models[@]} + 1)) models give the same bytes as on Linux, in IR v11 and v7."

use_test_environment
scripts/install_releases.sh
ONNX2IR=$work/onnx2ir ONNX2IR_RELEASES="" pytest --quiet --numprocesses=auto --ignore tests/e2e/python \
  -m "not libraries and not posix and not exhaustive" "$@"
