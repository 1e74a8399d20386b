"""An exception for each status."""

from enum import IntEnum
from typing import Any


class Status(IntEnum):
    SUCCESS = 0
    NOT_CONVERGED = 1
    BAD_INPUT = 2
    UNSUPPORTED = 3
    OUT_OF_MEMORY = 4
    DEVICE_FAILURE = 5
    SYSTEM_FAILURE = 6


class Error(Exception):
    """The base of Spargo's exceptions."""

    status: Status


class NotConverged(Error):
    """The true residual did not pass. `x` is the finite answer so far, and `report` says why."""

    status = Status.NOT_CONVERGED
    x: Any = None
    report: dict[str, Any]


class BadInput(Error, ValueError):
    """An argument, a setting or a file is wrong."""

    status = Status.BAD_INPUT


class Unsupported(Error):
    """A valid request that this matrix, backend or build cannot meet."""

    status = Status.UNSUPPORTED


class OutOfMemory(Error, MemoryError):
    """Nothing is lost, and smaller work may follow."""

    status = Status.OUT_OF_MEMORY


class DeviceFailure(Error):
    """There is no usable device, or its runtime failed."""

    status = Status.DEVICE_FAILURE


class SystemFailure(Error, OSError):
    """An error from MPI or the operating system, such as a full disk."""

    status = Status.SYSTEM_FAILURE


ERRORS: dict[int, type[Error]] = {kind.status: kind for kind in Error.__subclasses__()}
