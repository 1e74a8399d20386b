"""mpi4py's communicators, and the agreement of ranks on an exception."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, TypeVar

from ._errors import BadInput, Error, NotConverged, Unsupported
from ._library import PREFIX, load
from ._locks import NO_MPI
from ._variants import has_variants

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Item = TypeVar("Item")

mpi_is_inherited = False


def note_fork() -> None:
    global mpi_is_inherited
    mpi = sys.modules.get("mpi4py.MPI")
    mpi_is_inherited = mpi is not None and mpi.Is_initialized()


os.register_at_fork(after_in_child=note_fork)


def gather(comm: "Comm | None", value: Item) -> list[Item]:
    if comm is None or comm.size == 1:
        return [value]
    if mpi_is_inherited:
        raise Unsupported(NO_MPI)
    return comm.allgather(value)


def share_fault(comm: "Comm | None", fault: BaseException | None) -> None:
    """Collective. If any rank has a fault, raises on those that have none."""
    news: tuple[type[Error], str] = BadInput, repr(fault)
    if isinstance(fault, Error) and not isinstance(fault, NotConverged):
        news = type(fault), str(fault)
    for rank, theirs in enumerate(gather(comm, None if fault is None else news)):
        if theirs and fault is None:
            raise theirs[0](f"on rank {rank}: {theirs[1]}")


@contextlib.contextmanager
def agreement(comm: "Comm | None") -> Iterator[None]:
    """If the block raises on one rank it raises on all, so that none is left waiting."""
    try:
        yield
    except Exception as error:
        share_fault(comm, error)
        if isinstance(error, ValueError | TypeError) and not isinstance(error, Error):
            raise BadInput(str(error)) from error  # another library's verdict on the input
        raise
    share_fault(comm, None)


def checked(comm: object) -> "Comm":
    """A communicator of another MPI library would crash ours."""
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm):
        raise BadInput(f"`comm` must be a communicator of mpi4py, not {comm!r}")
    if comm == MPI.COMM_NULL:
        raise BadInput("`comm` is null, or has been freed")
    if not hasattr(load(), "MPI_Get_library_version"):
        return comm  # a variant, which runs on mpi4py's MPI
    text = ctypes.create_string_buffer(1 << 14)
    load().MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
    ours, theirs = text.value.decode().strip(), MPI.Get_library_version().strip("\0 \n")
    if ours != theirs and has_variants(PREFIX):
        raise BadInput(
            "to give `comm`, import mpi4py.MPI before the first call of Spargo, "
            "on an MPI with MPICH's or Open MPI's interface"
        )
    if ours != theirs:
        raise BadInput(
            f"Spargo was built with {ours[:40]!r}, but mpi4py runs on {theirs[:40]!r}; "
            "install both with the same mpicc"
        )
    return comm


class Duplicate:
    """A communicator of our own, since the caller may free theirs. One rank needs none."""

    comm: "Comm | None" = None
    # The garbage collector may run inside a call of mpi4py, which holds a lock that freeing a
    # communicator needs. So each waits here until the next is made.
    discarded: ClassVar[list["Comm"]] = []

    def __init__(self, original: "Comm | None") -> None:
        self.original = original
        if original is not None and original.size > 1:
            with contextlib.suppress(IndexError):
                while True:
                    self.discarded.pop().Free()
            self.comm = original.Dup()

    def __del__(self) -> None:
        if self.comm is not None:
            self.discarded.append(self.comm)
