"""Images to feed the networks, in NCHW layout."""

import numpy as np

from ..network import Array

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def photographs(count: int, height: int, width: int) -> Array:
    """scikit-learn's two sample photographs in turn, normalised as for ImageNet."""
    from PIL import Image
    from sklearn.datasets import load_sample_images

    sources = [np.asarray(Image.fromarray(pixels).resize((width, height))) for pixels in load_sample_images().images]
    batch = np.stack([sources[index % len(sources)] for index in range(count)]) / np.float32(255)
    return _channels_first((batch - IMAGENET_MEAN) / IMAGENET_DEVIATION)


def printed_pages(texts: list[str], height: int, width: int) -> Array:
    """One page per text, black on white, with values from -1 to 1."""
    from PIL import Image, ImageDraw

    pages = []
    for text in texts:
        page = Image.new("RGB", (width, height), "white")
        ImageDraw.Draw(page).multiline_text((8, 6), text, fill="black", font_size=30, spacing=24)
        pages.append(np.asarray(page))
    return _channels_first(np.stack(pages) / 127.5 - 1)


def _channels_first(batch: Array) -> Array:
    return np.ascontiguousarray(batch.transpose(0, 3, 1, 2), dtype=np.float32)
