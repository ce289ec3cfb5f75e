"""A network's folder in the cache: the layout of the ONNX backend tests, plus the results so far."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import numpy_helper

from .network import Array, Feed
from .outcome import Outcome, Step, Verdict


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def is_built(self) -> bool:
        outcome = self.outcome(Step.BUILD)
        return outcome is not None and outcome.verdict is Verdict.BUILT

    def write_data_set(self, index: int, feed: Feed, expected: Feed) -> None:
        folder = self.folder / f"test_data_set_{index}"
        folder.mkdir()
        for kind, tensors in (("input", feed), ("output", expected)):
            for position, (name, array) in enumerate(tensors.items()):
                onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"{kind}_{position}.pb")

    def data_sets(self) -> Iterator[tuple[Feed, Feed]]:
        """Each set of inputs with its expected outputs."""
        for folder in _in_numeric_order(self.folder, "test_data_set_*"):
            yield _read_tensors(folder, "input"), _read_tensors(folder, "output")

    def record(self, step: Step, outcome: Outcome) -> None:
        fields = {"verdict": outcome.verdict.value, "detail": outcome.detail}
        self._result_file(step).write_text(json.dumps(fields) + "\n")

    def outcome(self, step: Step) -> Outcome | None:
        if not self._result_file(step).exists():
            return None
        fields = json.loads(self._result_file(step).read_text())
        return Outcome(Verdict(fields["verdict"]), fields["detail"])

    def _result_file(self, step: Step) -> Path:
        return self.folder / f"result_{step.value}.json"


def _in_numeric_order(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: int(path.stem.rpartition("_")[2]))


def _read_tensors(folder: Path, kind: str) -> dict[str, Array]:
    tensors = map(onnx.load_tensor, _in_numeric_order(folder, f"{kind}_*.pb"))
    return {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in tensors}
