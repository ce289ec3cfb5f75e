"""Trained transformers, exported here. Two go through each of PyTorch's exporters."""

from pathlib import Path
from typing import Any

import numpy as np

from ..network import Feed, Group, Network
from . import speech
from .pictures import photographs

DISTILGPT2 = "distilbert/distilgpt2"
WHISPER = "openai/whisper-tiny"
VIT = "google/vit-base-patch16-224"
DETR = "facebook/detr-resnet-50"


def build_distilgpt2(target: Path) -> list[Feed]:
    import transformers

    from .torch_export import export_trained

    model = transformers.AutoModelForCausalLM.from_pretrained(DISTILGPT2, attn_implementation="eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILGPT2)
    slots = [f"{layer}.{part}" for layer in range(model.config.n_layer) for part in ("key", "value")]

    def continuation(texts: list[str], cached: int, fresh: int) -> Feed:
        import torch

        ids = torch.tensor([tokenizer(text).input_ids[: cached + fresh] for text in texts])
        past = _flat_cache(model(ids[:, :cached], use_cache=True).past_key_values)
        return {
            "input_ids": ids[:, cached:].contiguous().numpy(),
            "attention_mask": np.ones(ids.shape, np.int64),
            "position_ids": np.tile(np.arange(cached, cached + fresh), (len(texts), 1)),
            **{f"past.{slot}": tensor.detach().numpy() for slot, tensor in zip(slots, past, strict=True)},
        }

    texts = ["The river rose overnight and closed the old bridge.", "She opened the letter and read it twice over."]
    axes = {
        "input_ids": {0: "batch", 1: "fresh"},
        "attention_mask": {0: "batch", 1: "total"},
        "position_ids": {0: "batch", 1: "fresh"},
        **{f"past.{slot}": {0: "batch", 2: "cached"} for slot in slots},
    }
    feeds = [continuation(texts[:1], cached=7, fresh=1), continuation(texts, cached=5, fresh=3)]
    outputs = ["logits", *(f"present.{slot}" for slot in slots)]
    return export_trained(model, _decode_step, target, feeds=feeds, outputs=outputs, axes=axes, dynamo=False)


def _decode_step(model: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
    import transformers

    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(keys, values, layer)
        # update() joins them to an empty tensor of rank 1, which ONNX's Concat does not allow.
        cache.layers[layer].keys, cache.layers[layer].values = keys, values
    result = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True)
    return result.logits, *_flat_cache(result.past_key_values)


def _flat_cache(cache: Any) -> list[Any]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def build_whisper(target: Path) -> list[Feed]:
    import transformers

    from .torch_export import export_trained

    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(WHISPER)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(WHISPER)
    tokenizer = transformers.AutoTokenizer.from_pretrained(WHISPER, language="en", task="transcribe")
    features = extractor(speech.spoken_sentences(16000), sampling_rate=16000, return_tensors="np").input_features
    ids = np.array([tokenizer(f" {text}").input_ids[:7] for text in speech.SENTENCES], np.int64)
    return export_trained(
        model,
        lambda whisper, audio, tokens: (whisper(audio, decoder_input_ids=tokens, use_cache=False).logits,),
        target,
        feeds=[
            {"input_features": features[:1], "decoder_input_ids": ids[:1, :4]},
            {"input_features": features, "decoder_input_ids": ids},
        ],
        outputs=["logits"],
        axes={"input_features": {0: "batch"}, "decoder_input_ids": {0: "batch", 1: "tokens"}},
        dynamo=True,
    )


def build_vit(target: Path) -> list[Feed]:
    import transformers

    from .torch_export import export_trained

    return export_trained(
        transformers.AutoModelForImageClassification.from_pretrained(VIT),
        lambda vit, pixels: (vit(pixels).logits,),
        target,
        feeds=[{"pixel_values": photographs(batch, 224, 224)} for batch in (1, 2)],
        outputs=["logits"],
        axes={"pixel_values": {0: "batch"}},
        dynamo=True,
    )


def build_detr(target: Path) -> list[Feed]:
    import transformers

    from .torch_export import export_trained

    return export_trained(
        transformers.AutoModelForObjectDetection.from_pretrained(DETR),
        lambda detr, pixels: detr(pixels).to_tuple()[:2],
        target,
        feeds=[{"pixel_values": photographs(1, 427, 640)}, {"pixel_values": photographs(2, 256, 384)}],
        outputs=["logits", "boxes"],
        axes={"pixel_values": {0: "batch", 2: "height", 3: "width"}},
        dynamo=False,
    )


NETWORKS = [
    Network("distilgpt2", Group.PUBLISHED, f"{DISTILGPT2} with its cache, TorchScript exporter", build_distilgpt2),
    Network("whisper_tiny", Group.PUBLISHED, f"{WHISPER}, encoder and decoder, dynamo exporter", build_whisper),
    Network("vit", Group.PUBLISHED, f"{VIT}, dynamo exporter", build_vit),
    Network("detr", Group.PUBLISHED, f"{DETR}, TorchScript exporter", build_detr),
]
