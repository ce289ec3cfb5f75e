#!/usr/bin/env bash
# Cross-compiles the runtime for aarch64, crops it to the bundled model and classifies the digit under qemu.
# For Debian 12 with g++-aarch64-linux-gnu and qemu-user. Build build/onnx2ir first.
#
#     scripts/check_aarch64.sh [WORK_FOLDER]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
onnx2ir=${ONNX2IR:-$root/build/onnx2ir}
work=$(realpath -m "${1:-$root/build/aarch64}")
sysroot=$work/packages
libraries=$sysroot/usr/lib/aarch64-linux-gnu
compiler=aarch64-linux-gnu-g++
expected_digit=7

for program in "$onnx2ir" "$compiler" qemu-aarch64; do
  command -v "$program" >/dev/null || { echo "error: $program is missing" >&2; exit 1; }
done

# With package lists of its own, apt needs no root and leaves the system as it is.
unpack_arm64_packages() (
  mkdir -p "$work/apt/lists/partial" "$work/apt/cache"
  cd "$work/apt"
  touch status
  options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD/cache")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" download libfmt-dev libfmt9 libpugixml-dev libpugixml1v5
  for package in ./*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
)
[[ -d $sysroot ]] || unpack_arm64_packages

cmake -S "$root" -B "$work/build" -DONNX2IR_RUNTIME_ONLY=ON -DCMAKE_PREFIX_PATH="$sysroot/usr" \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER="$compiler"
cmake --build "$work/build" --target cropper_mapping --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

"$onnx2ir" "$root/models/digits.onnx" -o "$work/digits.xml" --quiet
"$onnx2ir" crop --packageFile="$work/build/libonnx2ir_runtime.a" --configFile="$work/build/cropper_mapping_cpu.cfg" \
  --modelFile="$work/digits.xml" --outputFile="$work/libdigits.a"
"$compiler" -std=c++20 -I "$root/runtime/include" "$root/runtime/example/classify.cpp" "$work/libdigits.a" \
  -L "$libraries" -lpugixml -lfmt -o "$work/classify"

digit=$(qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" \
  "$work/classify" "$work/digits.xml" "$root/models/digit.npy")
echo "The digit is $digit; it should be $expected_digit."
[[ $digit == "$expected_digit" ]]
