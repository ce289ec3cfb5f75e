#!/usr/bin/env bash
# Renews what the manual takes from the program's tables: docs/operators.md, and the workarounds in docs/limits.md.
# Build build/onnx2ir first.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
onnx2ir=${ONNX2IR:-$root/build/onnx2ir}
limits=$root/docs/limits.md

operators=$("$onnx2ir" ops --markdown)
workarounds=$("$onnx2ir" ops --workarounds --markdown)
before=$(sed '/^<!-- Generated: /q' "$limits")
after=$(sed -n '/^<!-- End of generated /,$p' "$limits")
[[ -n $after ]] || { echo "error: $limits lacks the marks around its table" >&2; exit 1; }

printf '%s\n' "$operators" >"$root/docs/operators.md"
printf '%s\n\n%s\n\n%s\n' "$before" "$workarounds" "$after" >"$limits"
