#!/usr/bin/env python3
"""Train the bundled digit classifier and write digits.onnx and digit.npy beside this file."""

from collections import OrderedDict
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

SEED = 0
EPOCHS = 30
BATCH = 64
BRIGHTEST_PIXEL = 16


def normalised_convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs))


class DigitClassifier(nn.Module):  # type: ignore[misc, unused-ignore]
    """Convolutions find the strokes, then an LSTM reads them from top to bottom."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = normalised_convolution(1, 16)
        self.branch = normalised_convolution(16, 16)
        # Follows a pooling and feeds a padded convolution, so neither neighbour can absorb it.
        self.pooled_norm = nn.BatchNorm2d(16)
        self.strokes = normalised_convolution(16, 24)
        self.reader = nn.LSTM(24 * 4, 48)
        self.head = nn.Linear(48, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.stem(image).relu()
        features = (features + self.branch(features)).relu()
        features = self.pooled_norm(nn.functional.max_pool2d(features, 2))
        rows = self.strokes(features).relu().permute(2, 0, 1, 3).flatten(2)
        _, (hidden, _) = self.reader(rows)
        scores: torch.Tensor = self.head(hidden.squeeze(0))
        return scores


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    classifier = DigitClassifier()
    optimiser = torch.optim.AdamW(classifier.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(classifier(images[batch]), labels[batch]))
            optimiser.step()
        schedule.step()
    return classifier


def export(classifier: nn.Module, sample: torch.Tensor, target: Path) -> None:
    torch.onnx.export(
        nn.Sequential(OrderedDict(classifier=classifier, softmax=nn.Softmax(dim=1))).eval(),
        (sample,),
        str(target),
        input_names=["image"],
        output_names=["probabilities"],
        opset_version=13,
        dynamo=False,
        do_constant_folding=False,  # it would merge BatchNormalization into the convolutions
    )


def main() -> None:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)  # sums in a fixed order, so that a second run gives the same weights
    pixels, labels = load_digits(return_X_y=True)
    images = (pixels / BRIGHTEST_PIXEL).astype(np.float32).reshape(-1, 1, 8, 8)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, labels, test_size=0.2, stratify=labels, random_state=SEED
    )
    model = Path(__file__).with_name("digits.onnx")
    export(train(torch.from_numpy(train_images), torch.from_numpy(train_labels)), torch.zeros(1, 1, 8, 8), model)
    np.save(model.with_name("digit.npy"), test_images[:1])

    session = onnxruntime.InferenceSession(model)
    answers = [session.run(None, {"image": image[None]})[0].argmax() for image in test_images]
    print(f"{np.sum(answers == test_labels)} of {len(test_labels)} held-out digits are read correctly")
    print(f"digit.npy shows a {test_labels[0]} and is read as {answers[0]}")


if __name__ == "__main__":
    main()
