"""Loads libspargo.so, converts arguments, and turns statuses into exceptions."""

import ctypes
import functools
import os
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .prototypes import PROTOTYPES


class Status(IntEnum):
    SUCCESS = 0
    NOT_CONVERGED = 1
    BAD_INPUT = 2
    UNSUPPORTED = 3
    OUT_OF_MEMORY = 4
    DEVICE_FAILURE = 5
    SYSTEM_FAILURE = 6


class Space(IntEnum):
    HOST = 0
    DEVICE = 1


class Transpose(IntEnum):
    NO = 0
    PLAIN = 1
    CONJUGATE = 2


class Norm(IntEnum):
    MAXIMUM = 0
    ONE = 1
    TWO = 2


class Error(Exception):
    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


# In the order of spargo_type.
TYPES = [np.dtype(code) for code in ("f4", "f8", "c8", "c16", "i4", "i8")]


def type_number(dtype: DTypeLike) -> int:
    if np.dtype(dtype) not in TYPES:
        raise TypeError(f"Spargo takes {', '.join(map(str, TYPES))}, not {np.dtype(dtype)}")
    return TYPES.index(np.dtype(dtype))


class Scalar(ctypes.Structure):
    _fields_ = (("re", ctypes.c_double), ("im", ctypes.c_double))


class Array(ctypes.Structure):
    """An address, a type number and a Space. It does not keep the memory alive."""

    _fields_ = (("data", ctypes.c_void_p), ("type", ctypes.c_int), ("space", ctypes.c_int))


Data = NDArray[Any] | Array | None

KINDS: dict[str, Any] = {
    "int": ctypes.c_int,
    "int64": ctypes.c_int64,
    "size": ctypes.c_size_t,
    "real": ctypes.c_double,
    "text": ctypes.c_char_p,
    "handle": ctypes.c_void_p,
    "pointer": ctypes.c_void_p,
    "scalar": Scalar,
    "array": Array,
}


@functools.cache
def load() -> ctypes.CDLL:
    """Opens SPARGO_LIBRARY, or else this checkout's build."""
    built = Path(__file__).parents[2] / "build" / "lib" / "libspargo.so"
    return ctypes.CDLL(os.environ.get("SPARGO_LIBRARY", str(built)))


@functools.cache
def function(name: str) -> Any:
    """The bare C function, with the words of its prototype as `kinds` and `result`."""
    arguments, _, result = PROTOTYPES[name].partition("->")
    bare: Any = load()[f"spargo_{name}"]
    bare.kinds, bare.result = arguments.split(), result.strip()
    bare.argtypes = [ctypes.c_void_p if kind[0] == "*" else KINDS[kind] for kind in bare.kinds]
    bare.restype = KINDS[bare.result or "int"]
    return bare


def address_of(values: NDArray[Any]) -> int:
    if not values.flags.f_contiguous:
        raise ValueError("an array must be contiguous, column after column")
    return values.ctypes.data


def to_c(kind: str, value: Any) -> Any:
    if kind == "scalar":
        return Scalar(value.real, value.imag)
    if value is None:
        return Array() if kind == "array" else None
    if kind == "text":
        return os.fsencode(value)
    if isinstance(value, np.ndarray):
        address = address_of(value)
        return Array(address, type_number(value.dtype), Space.HOST) if kind == "array" else address
    return getattr(value, "handle", value)


def from_c(value: Any) -> Any:
    value = getattr(value, "value", value)
    return os.fsdecode(value) if isinstance(value, bytes) else value


def call(name: str, *inputs: Any) -> Any:
    """Returns the function's one output, or a list of them. Raises Error for a status."""
    bare = function(name)
    outputs = [KINDS[kind[1:]]() for kind in bare.kinds if kind[0] == "*"]
    kinds = bare.kinds[: len(bare.kinds) - len(outputs)]
    arguments = [to_c(kind, value) for kind, value in zip(kinds, inputs, strict=True)]
    result = bare(*arguments, *map(ctypes.byref, outputs))
    if bare.result:
        return from_c(result)
    if result:
        raise Error(Status(result), call("last_error"))
    return from_c(outputs[0]) if len(outputs) == 1 else [from_c(output) for output in outputs]
