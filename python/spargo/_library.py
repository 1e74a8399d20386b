"""Loads the library, and calls any of its functions by what the headers say of it."""

import ctypes
import functools
import os
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _headers
from ._errors import ERRORS, BadInput
from ._headers import Parameter
from ._variants import bind_to_mpi4py

# A wheel holds an installed prefix. Otherwise this is a checkout, which Make has built.
PACKAGE = Path(__file__).parent
INSTALLED = (PACKAGE / "prefix").exists()
PREFIX = PACKAGE / "prefix" if INSTALLED else PACKAGE.parents[1] / "build"
API = _headers.read((PREFIX if INSTALLED else PREFIX.parent) / "include")
CONSTANTS = {
    name.removeprefix("SPARGO_"): value
    for members in API.enumerations.values()
    for name, value in members.items()
}

# In the order of spargo_type.
TYPES = [np.dtype(code) for code in ("f4", "f8", "c8", "c16", "i4", "i8")]


class Space(IntEnum):
    HOST = 0
    DEVICE = 1


class Scalar(ctypes.Structure):
    _fields_ = (("re", ctypes.c_double), ("im", ctypes.c_double))


class Array(ctypes.Structure):
    """A spargo_array: `data`, `type` and `space`. It does not keep the memory alive."""

    _fields_ = (("data", ctypes.c_void_p), ("type", ctypes.c_int), ("space", ctypes.c_int))


Data = NDArray[Any] | Array | None

VALUES: dict[str, Any] = {
    **dict.fromkeys(["int", "MPI_Fint", *API.enumerations], ctypes.c_int),
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "spargo_scalar": Scalar,
    "spargo_array": Array,
    "const char*": ctypes.c_char_p,
    "void": None,
}


def type_number(dtype: DTypeLike) -> int:
    if np.dtype(dtype) not in TYPES:
        raise BadInput(f"Spargo takes {', '.join(map(str, TYPES))}, not {np.dtype(dtype)}")
    return TYPES.index(np.dtype(dtype))


def c_type(written: str) -> Any:
    return VALUES.get(written, ctypes.c_void_p)


def is_output(parameter: Parameter) -> bool:
    """Text, memory and handles are pointers already, so their outputs have two stars."""
    return parameter.pointers > (parameter.base not in VALUES or parameter.base == "void")


@functools.cache
def load() -> ctypes.CDLL:
    ours = PREFIX / "lib" / f"libspargo.so.{CONSTANTS['VERSION_MAJOR']}"
    return ctypes.CDLL(os.environ.get("SPARGO_LIBRARY") or str(bind_to_mpi4py(PREFIX) or ours))


@functools.cache
def function(name: str) -> Any:
    """The bare C function, with its `inputs` and the types of its `outputs`."""
    declared = API.functions[f"spargo_{name}"]
    bare: Any = load()[declared.name]
    bare.argtypes = [c_type(each.type) for each in declared.parameters]
    bare.restype = c_type(declared.result.type)
    bare.gives_status = declared.result.type == "spargo_status"
    outputs = [] if name.endswith("_destroy") else list(filter(is_output, declared.parameters))
    bare.inputs = [each for each in declared.parameters if each not in outputs]
    bare.outputs = [c_type(each.type[:-1]) for each in outputs]
    return bare


@functools.cache
def callback_type(name: str) -> Any:
    declared = API.callbacks[f"spargo_{name}"]
    return ctypes.CFUNCTYPE(
        *(c_type(each.type) for each in [declared.result, *declared.parameters])
    )


def array_to_c(parameter: Parameter, values: NDArray[Any]) -> Any:
    if np.ma.is_masked(values):
        raise BadInput(f"`{parameter.name}` has masked entries; give them values with `filled`")
    if not (values.flags.f_contiguous and values.flags.aligned):
        raise BadInput(f"`{parameter.name}` must be aligned and contiguous, column after column")
    if parameter.base == "spargo_array":
        return Array(values.ctypes.data, type_number(values.dtype), Space.HOST)
    if parameter.is_array:
        wanted = np.dtype({**VALUES, "spargo_scalar": "c16", "char": "S1"}[parameter.base])
        if values.dtype != wanted:
            raise BadInput(f"`{parameter.name}` must hold {wanted}, not {values.dtype}")
    return values.ctypes.data


def to_c(parameter: Parameter, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return array_to_c(parameter, value)
    written = parameter.type
    if written == "spargo_scalar":
        return Scalar(value.real, value.imag)
    if value is None:
        return Array() if written == "spargo_array" else None
    if written == "const char*":
        if b"\0" in (text := os.fsencode(value)):
            raise BadInput(f"`{parameter.name}` holds a null character")
        return text
    kind = VALUES.get(written)
    if kind in (ctypes.c_int, ctypes.c_int64) and isinstance(value, int | np.integer):
        if kind(value).value != value:  # ctypes wraps it round
            raise BadInput(f"`{parameter.name}` cannot hold {value}")
        return value
    handle = getattr(value, "handle", value)
    return ctypes.byref(ctypes.c_void_p(handle)) if parameter.pointers == 2 else handle


def from_c(value: Any) -> Any:
    value = getattr(value, "value", value)
    return os.fsdecode(value) if isinstance(value, bytes) else value


def call(name: str, *inputs: Any) -> Any:
    """Returns the function's one output, a tuple of several, or None. A status raises."""
    bare = function(name)
    if len(inputs) != len(bare.inputs):
        raise TypeError(f"{name} takes ({', '.join(each.name for each in bare.inputs)})")
    outputs = [kind() for kind in bare.outputs]
    result = bare(*map(to_c, bare.inputs, inputs), *map(ctypes.byref, outputs))
    if not bare.gives_status:
        return from_c(result)
    if result:
        raise ERRORS[result](call("last_error"))
    values = tuple(map(from_c, outputs))
    return values[0] if len(values) == 1 else values or None
