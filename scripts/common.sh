# shellcheck shell=bash
# Set-up steps that the other scripts share. Source this file; it changes to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

# Installs those of the named Debian packages that are missing, as root or through sudo.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Going on; the equivalents of these must be installed: ${missing[*]}" >&2
    return 0
  fi
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_tools() {
  install_packages g++ cmake ninja-build libonnx-dev libprotobuf-dev protobuf-compiler libpugixml-dev libfmt-dev \
    libcli11-dev libeigen3-dev libmimalloc-dev nlohmann-json3-dev
}

# One version of Clang serves the sanitizers, the fuzzers and the linters.
install_clang() {
  install_packages libgtest-dev clang-22 libclang-rt-22-dev clang-format-22 clang-tidy-22
}

# Makes .venv, with the pinned packages that the tests compare against, and puts it first on the path.
use_test_environment() {
  install_packages python3-venv zsh groff-base
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  PATH=$PWD/.venv/bin:$PATH
  pip install --quiet --disable-pip-version-check --requirement tests/requirements.txt
  # Its one other dependency only sends telemetry.
  pip install --quiet --disable-pip-version-check --no-deps openvino==2026.5.1
}
