from typing import Any, TypeAlias

_Array: TypeAlias = tuple[str, list[int], bytes]

_Options: TypeAlias = list[tuple[str, bytes]]

version: str
options: dict[str, bool]

class Error(Exception): ...

def convert(model: bytes, is_path: bool, destination: bytes, options: _Options, /) -> dict[str, Any]: ...
def coverage(model: bytes, is_path: bool, options: _Options, in_all_releases: bool, /) -> str: ...
def operators(target: str, /) -> str: ...
def verify(
    model: bytes,
    xml: bytes,
    inputs: dict[str, _Array],
    shape: str,
    data: bytes,
    seed: int,
    tolerance: float | None,
    options: _Options | None,
    engine: str,
    device: str,
    openvino_package: bytes,
    /,
) -> dict[str, Any]: ...
def made_up_inputs(xml: bytes, seed: int, attempt: int, /) -> dict[str, _Array] | None: ...
def simplify(model: bytes, destination: bytes, shapes: str, check: bool, /) -> dict[str, Any]: ...
def inspect(model: bytes, is_path: bool, /) -> str: ...
def escaped_name(name: str, /) -> str: ...
