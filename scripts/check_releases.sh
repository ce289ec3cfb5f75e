#!/usr/bin/env bash
# Runs every end-to-end test in every tested OpenVINO release, where scripts/test.sh runs each in one of them.
# Arguments go to pytest. ONNX2IR_RELEASES=2022.3,2023.3 narrows the choice.
set -euo pipefail

ONNX2IR_RELEASES=${ONNX2IR_RELEASES:-all} exec "$(dirname "$0")/test.sh" "$@"
