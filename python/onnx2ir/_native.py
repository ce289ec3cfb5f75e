"""Calls the converter, which is a shared library beside this file. python/module.cpp describes its interface."""

import ctypes
import json
import math
from pathlib import Path
from typing import Any


class Error(Exception):
    """Something is wrong with a model or a file."""


_library = ctypes.CDLL(str(Path(__file__).with_name("_converter.so")))
_library.onnx2ir_call.restype = ctypes.c_void_p
_library.onnx2ir_free.argtypes = [ctypes.c_void_p]


def call(function: str, **arguments: object) -> Any:
    """Arguments and results are what JSON holds, and bytes. ctypes releases the GIL meanwhile."""
    blobs: list[bytes] = []

    def encoded(value: Any) -> object:
        if not isinstance(value, bytes):
            if not hasattr(value, "item"):
                raise TypeError(f"an argument cannot be of type {type(value).__name__}")
            return value.item()  # One of NumPy's numbers.
        blobs.append(value)
        return len(blobs) - 1

    request = json.dumps(arguments, default=encoded, allow_nan=False, ensure_ascii=False).encode()
    pointers = (ctypes.c_char_p * len(blobs))(*blobs)
    sizes = (ctypes.c_size_t * len(blobs))(*map(len, blobs))
    size = ctypes.c_size_t()
    address = _library.onnx2ir_call(function.encode(), request, pointers, sizes, ctypes.byref(size))
    if not address:
        raise MemoryError
    try:
        text, _, attached = ctypes.string_at(address, size.value).partition(b"\n")
    finally:
        _library.onnx2ir_free(address)
    reply = json.loads(text, object_hook=lambda one: attached[slice(*one["$bytes"])] if _is_blob(one) else one)
    for kind, exception in (("bad_option", ValueError), ("bad_type", TypeError), ("failure", Error)):
        if kind in reply:
            raise exception(reply[kind])
    return reply["result"]


def _is_blob(value: dict[str, Any]) -> bool:
    return isinstance(value.get("$bytes"), list) and len(value["$bytes"]) == 2


def with_infinities(errors: dict[str, float | None]) -> dict[str, float]:
    """JSON has null in their place."""
    return {name: math.inf if error is None else error for name, error in errors.items()}


def escaped_name(name: str) -> str:
    return str(call("escaped_name", name=name))


version: str = call("library")["version"]
options: dict[str, bool] = call("library")["options"]
