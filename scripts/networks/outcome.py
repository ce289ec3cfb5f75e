"""The steps that a network goes through, and how each can end."""

from dataclasses import dataclass
from enum import Enum


class Step(Enum):
    BUILD = "build"
    OPTIMISED_ORT = "ort"
    OVC = "ovc"
    V11 = "v11"
    V7 = "v7"


class Verdict(Enum):
    BUILT = "built"
    NOT_BUILT = "not built"
    MATCHES = "matches"
    DIFFERS = "differs"
    REFUSED = "refused"
    FAILS = "fails"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.verdict.value}: {self.detail}" if self.detail else self.verdict.value
