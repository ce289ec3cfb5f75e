"""Files from huggingface.co."""

from pathlib import Path


def download(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(str(hf_hub_download(repository, file)))
