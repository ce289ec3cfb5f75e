"""Builds one network, or takes it along one route and compares the result."""

import logging
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np

from . import engines
from .case import Case
from .comparison import mismatch
from .network import Array, Feed, Network
from .outcome import Outcome, Step, Verdict

logger = logging.getLogger(__name__)


def build(network: Network, case: Case) -> Outcome:
    shutil.rmtree(case.folder, ignore_errors=True)
    case.folder.mkdir(parents=True)
    try:
        feeds = network.build(case.model)
        _write_data_sets(case, feeds)
    except Exception as error:  # whatever a framework raises becomes the reason in the table
        logger.exception("%s could not be built", network.name)
        return Outcome(Verdict.NOT_BUILT, _describe(error, case))
    return Outcome(Verdict.BUILT, "; ".join(map(_describe_shapes, feeds)))


def check(step: Step, case: Case, program: Path) -> Outcome:
    with tempfile.TemporaryDirectory(dir=case.folder, prefix="scratch") as scratch:
        try:
            engine = _prepare(step, case, program, Path(scratch) / "model.xml")
            for feed, expected in case.data_sets():
                if reason := mismatch(engine(feed), expected, classic=step is Step.V7):
                    return Outcome(Verdict.DIFFERS, reason)
        except engines.RefusedError as error:
            return Outcome(Verdict.REFUSED, _describe(error, case))
        except Exception as error:
            logger.exception("step %s failed on %s", step.value, case.folder.name)
            return Outcome(Verdict.FAILS, _describe(error, case))
    return Outcome(Verdict.MATCHES)


def _as_tensor(output: Array | list[dict[int, float]]) -> Array:
    """A ZipMap's result becomes the tensor that it was made from."""
    return np.array([list(row.values()) for row in output], np.float32) if isinstance(output, list) else output


def _write_data_sets(case: Case, feeds: list[Feed]) -> None:
    session = engines.onnxruntime_session(case.model)
    names = [output.name for output in session.get_outputs()]
    results = [dict(zip(names, map(_as_tensor, session.run(None, feed)), strict=True)) for feed in feeds]
    if not all(np.isfinite(array).all() and array.any() for result in results for array in result.values()):
        raise ValueError("an expected output is all zeros or not finite, so it would prove nothing")
    for index, (feed, expected) in enumerate(zip(feeds, results, strict=True)):
        case.write_data_set(index, {port.name: feed[port.name] for port in session.get_inputs()}, expected)


def _prepare(step: Step, case: Case, program: Path, xml: Path) -> engines.Engine:
    match step:
        case Step.OPTIMISED_ORT:
            return engines.optimised_onnxruntime(case.model)
        case Step.OVC:
            engines.convert_with_ovc(case.model, xml)
            return engines.openvino_runtime(xml)
        case Step.V11:
            engines.convert_with_onnx2ir(program, case.model, xml, [])
            return engines.openvino_runtime(xml)
        case Step.V7:
            engines.convert_with_onnx2ir(program, case.model, xml, ["--ir-version", "7"])
            return engines.builtin_runtime(program, xml)
    raise ValueError(f"{step} is not a check")


def _describe_shapes(feed: Feed) -> str:
    return "\N{MULTIPLICATION SIGN}".join(map(str, next(iter(feed.values())).shape))


def _describe(error: Exception, case: Case) -> str:
    """The message on one line, without the local paths and OpenVINO's source positions."""
    message = str(error).replace(f"{case.folder}/", "")
    message = re.sub(r"(Exception from|Check '.*' failed at) \S+:\d+:", "", message)
    return " ".join(message.split()) or type(error).__name__
