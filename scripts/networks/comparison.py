"""Decides whether outputs agree with the expected ones. One tolerance serves every network."""

import math

import numpy as np

from .network import Array, Feed

RELATIVE_TOLERANCE = 1e-3
# Rounding errors follow the size of the whole tensor, so values near zero need an allowance of their own.
TOLERANCE_OF_PEAK = 1e-4


def mismatch(outputs: list[Array], expected: Feed, *, classic: bool = False) -> str | None:
    """The first disagreement, or None. IR v7 fixes neither the order of outputs nor their exact rank."""
    if len(outputs) != len(expected):
        return f"{len(outputs)} outputs instead of {len(expected)}"
    if classic:
        outputs = _paired_by_value(outputs, expected)
    for output, (name, wanted) in zip(outputs, expected.items(), strict=True):
        if (output.dtype, output.shape) != (wanted.dtype, wanted.shape):
            return f"`{name}` is {output.dtype}{list(output.shape)} instead of {wanted.dtype}{list(wanted.shape)}"
        if not _agree(output, wanted):
            return f"`{name}` is off by {_largest_error(output, wanted) / (_peak(wanted) or 1):.1e} of its peak"
    return None


def _agree(output: Array, wanted: Array) -> bool:
    if not np.issubdtype(wanted.dtype, np.floating):
        return np.array_equal(output, wanted)
    return np.allclose(output, wanted, rtol=RELATIVE_TOLERANCE, atol=TOLERANCE_OF_PEAK * _peak(wanted))


def _peak(array: Array) -> float:
    return float(np.abs(array).max(initial=0))


def _largest_error(output: Array, wanted: Array) -> float:
    if output.size != wanted.size:
        return math.inf
    return _peak(output.astype(np.float64).ravel() - wanted.ravel())


def _paired_by_value(outputs: list[Array], expected: Feed) -> list[Array]:
    unused = list(outputs)
    paired = []
    for wanted in expected.values():
        nearest = unused.pop(int(np.argmin([_largest_error(output, wanted) for output in unused])))
        paired.append(nearest.reshape(wanted.shape) if nearest.size == wanted.size else nearest)
    return paired
