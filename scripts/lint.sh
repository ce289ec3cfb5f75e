#!/usr/bin/env bash
# Runs every linter on all code. The C++ ones are version 22, as Debian 12 and later package it.
set -euo pipefail

# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
install_build_tools
install_clang
install_packages git shellcheck
use_test_environment
pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0

files() { git ls-files --cached --others --exclude-standard -z -- "$@"; }

files '*.cpp' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck --external-sources
ruff check --quiet
ruff format --check --quiet
files '*.py' '*.pyi' ':!tests' | xargs -0 mypy --strict --ignore-missing-imports --explicit-package-bases

# With Clang's precompiled headers, clang-tidy need not parse the standard library again for every file.
CXX=clang++-22 cmake --preset sanitize -DONNX2IR_BUILD_PYTHON=ON --log-level=WARNING
cmake --build --preset sanitize
tidy() { xargs -0 --max-procs="$(nproc)" --max-args=1 clang-tidy-22 --quiet "$@"; }

# Most sources are checked a target at a time, as they are compiled. The cropped library compiles some a second time.
python3 - <<'END' | tidy -p build-sanitize --config-file=.clang-tidy --checks=-bugprone-suspicious-include
import json, re
entries = json.load(open("build-sanitize/compile_commands.json"))
repeated = re.compile(r"onnx2ir_(loader|stubs|separate_kernels)\.dir|onnx_messages\.dir|cmake_pch\.hxx\.cxx")
entries = [entry for entry in entries if not repeated.search(entry["command"].rpartition(" -o ")[2])]
json.dump(entries, open("build-sanitize/compile_commands.json", "w"))
print(*(entry["file"] for entry in entries), sep="\0", end="")
END
files 'tests/install/*.cpp' | xargs -0 -I {} clang-tidy-22 --quiet {} -- -std=c++20 -Ilibrary/include -Iruntime/include

# These are compiled for Windows alone, with Debian's headers for it. Only fmt comes from the system's own.
install_packages g++-mingw-w64-x86-64-posix
mingw=$(echo /usr/lib/gcc/x86_64-w64-mingw32/*-posix/include/c++)
files 'support/windows/*.cpp' | xargs -0 --max-procs="$(nproc)" -I {} clang-tidy-22 --quiet {} -- -std=c++20 -I. -DNOMINMAX \
  --target=x86_64-w64-mingw32 -isystem "$mingw" -isystem "$mingw/x86_64-w64-mingw32" -idirafter /usr/include
