#!/usr/bin/env bash
# Writes the release files for Linux on x86-64 to dist/: the program, the wheel, the .deb and the notices.
# It needs Debian 12 and micromamba. All three come from one build, against glibc 2.28.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/portable.sh
source scripts/portable.sh
install_build_tools
install_packages python3-venv dpkg-dev file
install_old_glibc_compiler
build_libraries linux

tools=$portable/tools/bin
[[ -x $tools/pip ]] || python3 -m venv "$portable/tools"
"$tools/pip" install --quiet --disable-pip-version-check scikit-build-core auditwheel patchelf

build=$portable/linux/onnx2ir
mkdir -p dist
rm -rf dist/onnx2ir dist/onnx2ir-*.whl dist/onnx2ir_*.deb "$portable/wheel"
print_notices libmimalloc-dev libstdc++6 >dist/NOTICES.txt
"$tools/pip" wheel --quiet --disable-pip-version-check --no-build-isolation --no-deps --wheel-dir "$portable/wheel" . \
  --config-settings=build-dir="$build" \
  --config-settings=cmake.toolchain-file="$PWD/cmake/toolchains/linux.cmake" \
  --config-settings=cmake.define.ONNX2IR_SELF_CONTAINED=ON \
  --config-settings=cmake.define.ONNX2IR_NOTICES="$PWD/dist/NOTICES.txt"
PATH=$tools:$PATH auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir dist "$portable"/wheel/*.whl

cmake --build "$build"
install --strip "$build/onnx2ir" dist/onnx2ir
cpack --config "$build/CPackConfig.cmake" -B "$build/deb" >/dev/null
cp "$build"/deb/*.deb dist/
ls -l dist
