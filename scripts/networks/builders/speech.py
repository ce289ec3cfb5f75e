"""Speech to feed the audio models. A Piper voice says it, so no recording has to be shipped."""

import json
from typing import Any

import numpy as np

from ..engines import onnxruntime_session
from ..network import Array, Feed
from .hub import download

PIPER_REPOSITORY = "rhasspy/piper-voices"
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = {
    "Good morning.": "ɡˈʊd mˈɔːɹnɪŋ.",  # noqa: RUF001
    "The train leaves at seven.": "ðə tɹˈeɪn lˈiːvz æt sˈɛvən.",  # noqa: RUF001
}


def piper_feed(phonemes: str) -> Feed:
    codes = _voice_settings()["phoneme_id_map"]
    symbols = "_".join(f"^{phonemes}$")  # the voice expects start and end marks, and padding between symbols
    ids = np.array([[code for symbol in symbols for code in codes[symbol]]], np.int64)
    # Both noise scales are zero, which makes the result repeatable; the one between them is the tempo.
    return {"input": ids, "input_lengths": np.array([ids.size], np.int64), "scales": np.array([0, 1, 0], np.float32)}


def spoken_sentences(sample_rate: int) -> list[Array]:
    from scipy.signal import resample_poly

    voice = onnxruntime_session(download(PIPER_REPOSITORY, PIPER_VOICE))
    voice_rate = _voice_settings()["audio"]["sample_rate"]
    waves = [voice.run(None, piper_feed(phonemes))[0].ravel() for phonemes in SENTENCES.values()]
    return [resample_poly(wave, sample_rate, voice_rate).astype(np.float32) for wave in waves]


def _voice_settings() -> Any:
    return json.loads(download(PIPER_REPOSITORY, f"{PIPER_VOICE}.json").read_bytes())
