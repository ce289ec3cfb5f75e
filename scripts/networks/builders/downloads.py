"""Models that are published as ONNX files, taken unchanged."""

import importlib.metadata
import json
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np

from ..engines import onnxruntime_session
from ..network import Builder, Feed, Group, Network
from . import speech
from .hub import download
from .pictures import printed_pages

MINILM = "Xenova/all-MiniLM-L6-v2"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
OCR_DETECTOR = "ch_PP-OCRv4_det_infer.onnx"
OCR_RECOGNISER = "ch_PP-OCRv4_rec_infer.onnx"


def build_silero(target: Path) -> list[Feed]:
    package = importlib.metadata.distribution("silero-vad")
    shutil.copyfile(str(package.locate_file("silero_vad/data/silero_vad.onnx")), target)
    # The model branches on the sample rate, so each data set takes another branch.
    return [_silero_feed(target, rate=16000, batch=1), _silero_feed(target, rate=8000, batch=2)]


def _silero_feed(model: Path, rate: int, batch: int) -> Feed:
    """The fifth 32 ms window of a sentence, with the state that the first four left behind."""
    session = onnxruntime_session(model)
    waves = speech.spoken_sentences(rate)[:batch]
    window, context = rate * 32 // 1000, rate * 4 // 1000
    state = np.zeros((2, batch, 128), np.float32)
    for start in range(0, 5 * window, window):
        samples = np.stack([wave[start : start + context + window] for wave in waves])
        feed = {"input": samples, "state": state, "sr": np.array(rate, np.int64)}
        _, state = session.run(None, feed)
    return feed


def build_minilm(file: str, target: Path) -> list[Feed]:
    from tokenizers import Tokenizer

    shutil.copyfile(download(MINILM, file), target)
    tokenizer = Tokenizer.from_file(str(download(MINILM, "tokenizer.json")))
    tokenizer.enable_padding()  # to the longest sentence, in place of the fixed length in the file
    batches = [["How do I convert a model?"], ["It rained.", "The river rose overnight and closed the old bridge."]]
    return [
        {
            "input_ids": np.array([sentence.ids for sentence in batch], np.int64),
            "attention_mask": np.array([sentence.attention_mask for sentence in batch], np.int64),
            "token_type_ids": np.array([sentence.type_ids for sentence in batch], np.int64),
        }
        for batch in map(tokenizer.encode_batch, batches)
    ]


def build_piper(target: Path) -> list[Feed]:
    shutil.copyfile(download(speech.PIPER_REPOSITORY, speech.PIPER_VOICE), target)
    return [speech.piper_feed(phonemes) for phonemes in speech.SENTENCES.values()]


def build_kokoro(target: Path) -> list[Feed]:
    shutil.copyfile(download(KOKORO, "onnx/model.onnx"), target)
    codes = json.loads(download(KOKORO, "tokenizer.json").read_bytes())["model"]["vocab"]
    style = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32)
    return [
        {
            "input_ids": np.array([[codes[symbol] for symbol in f"${phonemes}$"]], np.int64),
            "style": style,
            "speed": np.ones(1, np.float32),
        }
        for phonemes in speech.SENTENCES.values()
    ]


def build_ocr_detector(target: Path) -> list[Feed]:
    _copy_ocr_model(OCR_DETECTOR, target)
    notice = "Platform 4\nDeparts 07:15\nMind the gap"
    return [{"x": printed_pages([notice], 224, 320)}, {"x": printed_pages([notice, "Closed on Sundays"], 320, 480)}]


def build_ocr_recogniser(target: Path) -> list[Feed]:
    _copy_ocr_model(OCR_RECOGNISER, target)
    lines = ["Departs 07:15", "Closed on Sundays in winter"]
    return [{"x": printed_pages(["Platform 4"], 48, 320)}, {"x": printed_pages(lines, 48, 480)}]


def _copy_ocr_model(file: str, target: Path) -> None:
    if "PADDLEOCR_MODELS" not in os.environ:
        raise FileNotFoundError(f"set PADDLEOCR_MODELS to a folder that holds {file}")
    shutil.copyfile(Path(os.environ["PADDLEOCR_MODELS"]) / file, target)


SOURCES: list[tuple[str, str, Builder]] = [
    ("silero_vad", "`silero_vad.onnx` of the silero-vad package", build_silero),
    ("minilm", f"{MINILM}, `model.onnx`", partial(build_minilm, "onnx/model.onnx")),
    ("minilm_quantized", f"{MINILM}, `model_quantized.onnx`", partial(build_minilm, "onnx/model_quantized.onnx")),
    ("piper", f"{speech.PIPER_REPOSITORY}, en_US-ljspeech-medium, noise scales at zero", build_piper),
    ("kokoro", f"{KOKORO}, `model.onnx`, with a seeded style vector for a voice", build_kokoro),
    ("paddleocr_detector", f"PP-OCRv4 as RapidOCR exported it, `{OCR_DETECTOR}`", build_ocr_detector),
    ("paddleocr_recogniser", f"PP-OCRv4 as RapidOCR exported it, `{OCR_RECOGNISER}`", build_ocr_recogniser),
]
NETWORKS = [Network(name, Group.PUBLISHED, origin, builder) for name, origin, builder in SOURCES]
