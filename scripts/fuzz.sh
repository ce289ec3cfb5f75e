#!/usr/bin/env bash
# Fuzzes the ONNX, IR and .npy readers under ASan and UBSan, starting from the files that the tests make.
# Run scripts/test.sh first. Findings are saved in build-fuzz/findings/.
# Usage: scripts/fuzz.sh [SECONDS]
set -euo pipefail

seconds=${1:-900}
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_clang
CXX=clang++-22 cmake --preset fuzz --log-level=WARNING
cmake --build --preset fuzz

corpus=build-fuzz/corpus
if [[ ! -d $corpus ]]; then
  use_test_environment
  pytest --quiet --numprocesses=auto --basetemp=build-fuzz/seeds tests/e2e
  python tests/fuzz/collect_seeds.py build-fuzz/seeds $corpus
fi

mkdir -p build-fuzz/findings
jobs=()
for reader in onnx ir npy; do
  "build-fuzz/${reader}_fuzzer" "$corpus/$reader" -max_total_time="$seconds" -timeout=60 -rss_limit_mb=6000 \
    -artifact_prefix="build-fuzz/findings/$reader-" >"build-fuzz/$reader.log" 2>&1 &
  jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
tail --lines=1 build-fuzz/{onnx,ir,npy}.log
exit $status
