"""Renders the recorded results as the page docs/networks.md."""

from pathlib import Path

from .case import Case
from .comparison import RELATIVE_TOLERANCE, TOLERANCE_OF_PEAK
from .network import Group, Network
from .outcome import Step, Verdict

LONGEST_CELL = 240

INTRODUCTION = f"""\
# Networks

`python -m scripts.networks table` writes this page; [its README](../scripts/networks/README.md) gives the commands.

Expected values come from ONNX Runtime with its optimisations off. An output *matches* when each value is within
{RELATIVE_TOLERANCE:.1%} of the expected value plus {TOLERANCE_OF_PEAK:.2%} of the tensor's peak
(its largest magnitude). IR v11 is run by OpenVINO on the CPU in f32, and IR v7 by `onnx2ir run`.
"""

CLASSIC = """\
## Supported networks

The weights are seeded random numbers, with BatchNormalization statistics measured on a photograph.
Where a network ends in Softmax, the scores before it are compared too.
"""

PUBLISHED = """\
## Published models

These have their trained weights and are run at two input shapes; the first input's shapes are listed.
`ovc` is OpenVINO's own converter, called as `openvino.convert_model` and saved in FP32.
The last column compares ONNX Runtime with itself, optimisations on against off: where that differs,
the model magnifies rounding errors beyond the tolerance.
"""

CLASSICAL = """\
## Classical models

These are fitted to the wine data that comes with scikit-learn, and exported with the exporter's default options.
"""

TITLES = {Step.V11: "IR v11", Step.V7: "IR v7", Step.OVC: "`ovc`", Step.OPTIMISED_ORT: "ONNX Runtime, optimised"}
SECTIONS = [
    (Group.CLASSIC, CLASSIC, [Step.V11, Step.V7]),
    (Group.PUBLISHED, PUBLISHED, [Step.V11, Step.OVC, Step.OPTIMISED_ORT]),
    (Group.CLASSICAL, CLASSICAL, [Step.V11]),
]


def render(networks: list[Network], cache: Path) -> str:
    parts = [INTRODUCTION]
    for group, heading, columns in SECTIONS:
        members = [(network, Case(cache / network.name)) for network in networks if network.group is group]
        header = ["Network", "Graph", "Input", *(TITLES[step] for step in columns)]
        rows = [header, ["---"] * len(header), *(_row(network, case, columns) for network, case in members)]
        totals = [f"{TITLES[step]}: {sum(_matches(case, step) for _, case in members)}" for step in columns]
        parts += [heading, f"Matches among these {len(members)}. {'; '.join(totals)}.\n", "".join(map(_line, rows))]
    return "\n".join(parts)


def shorten(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"


def _matches(case: Case, step: Step) -> bool:
    outcome = case.outcome(step)
    return outcome is not None and outcome.verdict is Verdict.MATCHES


def _row(network: Network, case: Case, columns: list[Step]) -> list[str]:
    built = case.outcome(Step.BUILD)
    if built is None or built.verdict is not Verdict.BUILT:
        return [network.name, network.origin, shorten(str(built or "not built")), *[""] * len(columns)]
    results = [shorten(str(case.outcome(step) or "not checked")) for step in columns]
    return [network.name, network.origin, built.detail, *results]


def _line(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|").replace("<", "&lt;") for cell in cells) + " |\n"
