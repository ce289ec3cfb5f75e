#!/usr/bin/env bash
# Checks what scripts/package.sh has written to dist/, in a new Debian root without development packages, and then
# `pip install git+file://`. It needs to be root. Each further argument is a Python that has to take the same wheel.
#
#     scripts/check_packages.sh [PYTHON...]
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_packages python3-venv debootstrap git

repository=$(dirname "$(git rev-parse --path-format=absolute --git-common-dir)")
commit=$(git rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp dist/onnx2ir dist/onnx2ir-*.whl dist/onnx2ir_*.deb models/digits.onnx "$work"
cd "$work"
conversion='import onnx2ir; assert onnx2ir.verify("digits.onnx", onnx2ir.convert("digits.onnx", "out").xml)'

# Usage: check_environment FOLDER [COMMAND TO RUN THROUGH...]
check_environment() {
  "${@:2}" "$1/bin/onnx2ir" digits.onnx -o out --verify --quiet
  "${@:2}" "$1/bin/python" -c "$conversion"
}

debootstrap --variant=minbase --include=python3-venv bookworm root >/dev/null
cp onnx2ir ./*.whl ./*.deb digits.onnx root/
chroot root /onnx2ir digits.onnx -o out --verify --quiet
echo "The program works in a bare root."
chroot root python3 -m venv /wheel
chroot root /wheel/bin/pip install --quiet --no-index onnx2ir-*.whl
check_environment /wheel chroot root
echo "The wheel works there."
chroot root dpkg --install onnx2ir_*.deb >/dev/null
chroot root /usr/bin/onnx2ir digits.onnx -o out --verify --quiet
echo "The .deb works there."

for python in "$@"; do
  "$python" -m venv --clear other
  other/bin/pip install --quiet --no-index onnx2ir-*.whl
  check_environment other
  echo "The wheel works in $("$python" --version)."
done

python3 -m venv from-git
from-git/bin/pip install --quiet --disable-pip-version-check "git+file://$repository@$commit"
check_environment from-git
echo "Installing from git works."
