"""Conversions that the native module leaves to Python, since no hot path needs them."""

import functools
import importlib
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weft._errors import BY_STATUS, ArgumentError, Diagnostic, Error

_DLPACK_CUDA = (2, 13)
_LEGACY_DEFAULT_STREAM = 1
_DTYPES = {"i1": "bool", "bf16": "uint16", "complex<f32>": "c8", "complex<f64>": "c16"}


def make_error(status: int, text: str, diagnostics: tuple[tuple[Any, ...], ...]) -> Error:
    error = BY_STATUS[status](text.rstrip("\n"))
    error.diagnostics = tuple(Diagnostic(*fields) for fields in diagnostics)
    return error


def bfloat16_bits(array: object) -> NDArray[np.uint16] | None:
    if isinstance(array, np.ndarray | np.generic) and array.dtype.name == "bfloat16":
        return np.asarray(array).view(np.uint16)
    return None


def to_dlpack(tensor: Any) -> object:
    if isinstance(tensor, np.ndarray):
        raise ArgumentError(f"an array's elements are {tensor.dtype}, which is not a number")
    if not hasattr(tensor, "__dlpack__"):
        kind = type(tensor).__name__
        raise ArgumentError(f"a {kind} is not a number, an array or a DLPack tensor")
    is_cuda = tensor.__dlpack_device__()[0] in _DLPACK_CUDA
    stream = _LEGACY_DEFAULT_STREAM if is_cuda else None
    try:
        return tensor.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:  # a producer from before DLPack 1.0
        return tensor.__dlpack__(stream=stream)


@functools.cache
def _storage(name: str) -> tuple[str, int]:
    """An element's type in the array interface, and its size."""
    dtype = np.dtype(_DTYPES.get(name) or f"{name[0]}{int(name.lstrip('uif')) // 8}")
    return dtype.str, dtype.itemsize


def template_text(value: object) -> str:
    """A template value as MLIR spells it. A dtype stands for its element type."""
    if isinstance(value, np.dtype | type):
        dtype = np.dtype(value)
        bits = 8 * dtype.itemsize
        names = {"b": "i1", "i": f"i{bits}", "u": f"i{bits}", "f": f"f{bits}"}
        names["c"] = f"complex<f{bits // 2}>"
        return "bf16" if dtype.name == "bfloat16" else names.get(dtype.kind, dtype.name)
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def to_array(
    address: int,
    element: str,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    read_only: int,
    owner: object,
) -> NDArray[Any]:
    """A view of a result's memory, which `owner` keeps alive. No strides means row-major."""
    typestr, size = _storage(element)
    interface = {
        "version": 3,
        "data": (address, bool(read_only)),
        "typestr": typestr,
        "shape": shape,
        "strides": tuple(stride * size for stride in strides) if strides else None,
    }
    array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
    return array.view(importlib.import_module("ml_dtypes").bfloat16) if element == "bf16" else array
