"""Solves large sparse linear systems over MPI, on CPUs and NVIDIA GPUs.

    x = spargo.solve(A, b, rtol=1e-10)

Settings are keywords; `describe_settings` lists them. `spargo.capi` has the whole C API.
"""

from . import _library, capi
from ._context import Context
from ._eigen import Eigensolver, eigen
from ._errors import (
    BadInput,
    DeviceFailure,
    Error,
    NotConverged,
    OutOfMemory,
    Status,
    SystemFailure,
    Unsupported,
)
from ._least_squares import least_squares
from ._matrix import Matrix, read, read_system
from ._settings import Setting, describe_settings
from ._solver import Solver, solve

__version__: str = _library.call("version")

__all__ = [
    "BadInput",
    "Context",
    "DeviceFailure",
    "Eigensolver",
    "Error",
    "Matrix",
    "NotConverged",
    "OutOfMemory",
    "Setting",
    "Solver",
    "Status",
    "SystemFailure",
    "Unsupported",
    "capi",
    "describe_settings",
    "eigen",
    "least_squares",
    "read",
    "read_system",
    "solve",
]
