"""Every function, constant and callback type of the C API, without its prefix.

A function takes the C function's inputs and returns its outputs: `capi.matrix_norm(a,
capi.MATRIX_NORM_1)`. As in C, the lengths of arrays are not checked, and handles that a call
creates are the caller's to destroy.
"""

import functools
from typing import Any

from . import _library
from ._library import Array

__all__ = ["Array"]


def __getattr__(name: str) -> Any:
    if f"spargo_{name}" in _library.API.functions:
        return functools.partial(_library.call, name)
    if f"spargo_{name}" in _library.API.callbacks:
        return _library.callback_type(name)
    if name in _library.CONSTANTS:
        return _library.CONSTANTS[name]
    raise AttributeError(f"the C API has no {name}")


def __dir__() -> list[str]:
    declared = [*_library.API.functions, *_library.API.callbacks]
    return [*__all__, *_library.CONSTANTS, *(name.removeprefix("spargo_") for name in declared)]
