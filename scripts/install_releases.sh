#!/usr/bin/env bash
# Installs the older OpenVINO releases that the tests run IRs in, and OpenVINO GenAI, from Intel's wheels, into build-releases/.
# The oldest wheels need Python 3.9, which micromamba brings.
set -euo pipefail

home=$(cd "$(dirname "$0")/.." && pwd)/build-releases

if [[ ! -x $home/python/bin/pip ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "error: the older OpenVINO releases need Python 3.9; install micromamba, which provides it" >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$home/python" --channel conda-forge python=3.9 numpy=1.23 packaging pip
fi

for wheel in 2021.4.2 2022.1.0 2022.3.2 2023.3.0 2024.6.0 2025.3.0; do
  folder=$home/${wheel%.*}
  [[ -d $folder ]] && continue
  # Under another name until it is whole.
  "$home/python/bin/pip" install --quiet --root-user-action=ignore --no-deps --upgrade --target "$folder.new" "openvino==$wheel"
  mv "$folder.new" "$folder"
done

# OpenVINO GenAI needs the release of OpenVINO that it was built with.
if [[ ! -d $home/genai ]]; then
  python3 -m pip install --quiet --root-user-action=ignore --disable-pip-version-check --no-deps --upgrade \
    --target "$home/genai.new" openvino==2026.4.1 openvino-genai==2026.4.1.0 openvino-tokenizers==2026.4.1.0
  mv "$home/genai.new" "$home/genai"
fi
