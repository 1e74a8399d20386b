"""A thin binding of Spargo's C API. The headers in include/spargo describe each call."""

from .library import Array, Error, Norm, Space, Status, Transpose
from .objects import Context, Layout, Matrix, Operator, Solver, Vector
from .reports import Report, Setting, describe_settings

__all__ = [
    "Array",
    "Context",
    "Error",
    "Layout",
    "Matrix",
    "Norm",
    "Operator",
    "Report",
    "Setting",
    "Solver",
    "Space",
    "Status",
    "Transpose",
    "Vector",
    "describe_settings",
]
