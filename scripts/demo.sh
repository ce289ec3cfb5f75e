#!/usr/bin/env bash
# Builds onnx2ir, and converts a model (by default the bundled one) to both IR versions, in out/.
# Usage: scripts/demo.sh [MODEL.onnx] [FLAG...]
set -euo pipefail

model=$(dirname "$0")/../models/digits.onnx
if (($#)) && [[ $1 != -* ]]; then
  model=$1
  shift
fi
if [[ ! -f $model ]]; then
  echo "error: there is no file '$model'" >&2
  exit 1
fi
model=$(realpath --no-symlinks "$model")

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
cmake --preset release --log-level=WARNING
cmake --build --preset release --target onnx2ir

build/onnx2ir "$model" -o out/v11 "$@"
build/onnx2ir "$model" -o out/v7 --ir-version 7 "$@"
