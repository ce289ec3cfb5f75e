#!/usr/bin/env bash
# Checks many random graphs in the newest OpenVINO, and in the given older releases.
# Usage: check_random_graphs.sh [SEEDS [RELEASE,...|all]]
set -euo pipefail

ONNX2IR_SEEDS=${1:-5000} ONNX2IR_RELEASES=${2:-} exec "$(dirname "$0")/test.sh" -k test_random_graphs
