#!/usr/bin/env bash
# Builds the .deb and the wheel from the last commit, installs them outside the checkout, and converts a model with
# each, and with what `pip install git+file://` gives. Three full builds are too slow for CI; ccache saves one.
#
# CMAKE_ARGS reaches all three, and SKBUILD_CMAKE_BUILD_TYPE sets their build type.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_packages python3-venv python3-dev dpkg-dev file git

repository=$(dirname "$(git rev-parse --path-format=absolute --git-common-dir)")
commit=$(git rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git archive --prefix=source/ "$commit" | tar -x -C "$work"
cd "$work"
cp source/models/digits.onnx .
read -ra cmake_arguments <<<"${CMAKE_ARGS:-}"

# The same relative paths in every build let ccache share the objects.
export SKBUILD_BUILD_DIR=build
if command -v ccache >/dev/null; then
  export CCACHE_NOHASHDIR=1
  cmake_arguments+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  export CMAKE_ARGS="${cmake_arguments[*]}"
fi

check_program() {
  rm -rf out
  "$1" digits.onnx -o out --verify --quiet
  test -s out/digits.bin
}

check_environment() {
  check_program "$1/bin/onnx2ir"
  "$1/bin/python" -c 'import onnx2ir; assert onnx2ir.verify("digits.onnx", onnx2ir.convert("digits.onnx", "out").xml)'
}

export CCACHE_BASEDIR=$work
cmake -S source -B source/build -G Ninja -DCMAKE_BUILD_TYPE="${SKBUILD_CMAKE_BUILD_TYPE:-Release}" \
  "${cmake_arguments[@]}" --log-level=WARNING
cmake --build source/build >/dev/null
cpack --config source/build/CPackConfig.cmake -B dist >/dev/null
rm -rf source/build
dpkg-deb --extract dist/onnx2ir_*.deb root
check_program root/usr/bin/onnx2ir
echo "The .deb works."

python3 -m venv from-wheel
from-wheel/bin/pip wheel --quiet --disable-pip-version-check --wheel-dir dist ./source
rm -rf source
from-wheel/bin/pip install --quiet --disable-pip-version-check dist/onnx2ir-*.whl
check_environment from-wheel
echo "The wheel works."

python3 -m venv from-git
TMPDIR=$work from-git/bin/pip install --quiet --disable-pip-version-check "git+file://$repository@$commit"
check_environment from-git
echo "Installing from git works."
