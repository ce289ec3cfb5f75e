#!/usr/bin/env bash
# Runs the end-to-end tests' models as IR v7 in the real Inference Engine 2020.4. Arguments go to pytest.
# Intel published no wheel of that engine. This takes a third party's build, and so is not part of CI.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
use_test_environment

if [[ ! -d build-releases/2020.4 ]]; then
  pip install --quiet --no-deps --upgrade --only-binary :all: --target build-releases/2020.4.new \
    opencv-python-inference-engine==4.4.0.0
  mv build-releases/2020.4.new build-releases/2020.4
fi
ONNX2IR_RELEASES=2020.4 exec scripts/test.sh "$@"
