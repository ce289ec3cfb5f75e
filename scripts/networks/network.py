"""What the rest of the package knows about one network."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Feed = dict[str, Array]
Builder = Callable[[Path], list[Feed]]
"""Writes the ONNX model to the given path and returns the inputs to try it with."""


class Group(Enum):
    CLASSIC = "classic"
    PUBLISHED = "published"
    BENCHMARK = "benchmark"
    CLASSICAL = "classical"


@dataclass(frozen=True)
class Network:
    name: str
    group: Group
    origin: str
    build: Builder
