"""Every function, constant and callback type of the C API, without its prefix.

A function takes the C function's inputs and returns its outputs: `capi.matrix_norm(a,
capi.MATRIX_NORM_1)`. As in C, the lengths of arrays are not checked, and handles that a call
creates are the caller's to destroy.
"""

import functools
from collections.abc import Callable
from typing import Any

from . import _library
from ._faults import attempt, raising_faults
from ._library import Array

__all__ = ["Array"]


_call = raising_faults(_library.call)


def _callback(name: str, function: Callable[..., object]) -> Any:
    return _library.callback_type(name)(lambda *arguments: attempt(function, *arguments) or 0)


def __getattr__(name: str) -> Any:
    if f"spargo_{name}" in _library.API.functions:
        return functools.partial(_call, name)
    if f"spargo_{name}" in _library.API.callbacks:
        return functools.partial(_callback, name)
    if name in _library.CONSTANTS:
        return _library.CONSTANTS[name]
    raise AttributeError(f"the C API has no {name}")


def __dir__() -> list[str]:
    declared = [*_library.API.functions, *_library.API.callbacks]
    return [*__all__, *_library.CONSTANTS, *(name.removeprefix("spargo_") for name in declared)]
