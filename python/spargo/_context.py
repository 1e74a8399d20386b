"""A context, and the passage of the caller's arrays through it."""

import contextlib
import ctypes
import threading
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from . import _handles
from ._arrays import DType, NumPy, library_of, scalar_type
from ._errors import BadInput, Error
from ._faults import Faults
from ._library import call, load
from ._settings import Value, as_text, take

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def exclusive(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a method of a `Configured`: other threads wait until it is done with the context."""

    @wraps(method)
    def locked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with holding(cast(Configured, arguments[0])._lock):
            return method(*arguments, **keywords)

    return locked


@contextlib.contextmanager
def holding(lock: Any) -> Iterator[None]:
    with lock:
        token = _handles.LOCK.set(lock)
        try:
            yield
        finally:
            _handles.LOCK.reset(token)


class Configured:
    """What contexts, matrices and solvers have in common."""

    _object: _handles.Configurable
    _comm: "Comm | None"
    _lock: Any
    _solves = 0  # that are under way with it

    @property
    def handle(self) -> int | None:
        """The C object, for `spargo.capi`. It stays this object's."""
        return self._object.handle

    @property
    @exclusive
    def report(self) -> dict[str, Any]:
        """The results so far, by key."""
        return dict(self._object.report)

    @property
    @exclusive
    def settings(self) -> dict[str, Any]:
        """The settings in force, by keyword."""
        ours = self._object.settings
        words = {key: ours.text(key) for key in ours if ours[key] in (-1, -2)}  # such as auto
        return {key.replace(".", "_"): words.get(key, ours[key]) for key in ours if key != "guess"}

    @exclusive
    def configure(self, **settings: Value) -> None:
        """Changes settings, or on an error none. New tolerances need no new set-up."""
        self._require_idle()
        with agreement(self._comm):
            text = as_text(settings)
        self._object.configure(text)

    def _require_idle(self) -> None:
        if self._solves:
            raise BadInput(f"this {self._object.kind} is in use by the solve that called you")


@contextlib.contextmanager
def agreement(comm: "Comm | None") -> Iterator[None]:
    """If the block raises on one rank it raises on all, so that none is left waiting."""
    try:
        yield
    except Exception as error:
        if comm is not None:
            comm.allgather((type(error) if isinstance(error, Error) else BadInput, str(error)))
        if isinstance(error, ValueError | TypeError) and not isinstance(error, Error):
            raise BadInput(str(error)) from error  # another library's verdict on the input
        raise
    for rank, fault in enumerate([] if comm is None else comm.allgather(None)):
        if fault:
            raise fault[0](f"on rank {rank}: {fault[1]}")


def checked(comm: object) -> "Comm":
    """A communicator of another MPI library would crash ours."""
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise BadInput(f"`comm` must be a communicator of mpi4py, not {comm!r}")
    text = ctypes.create_string_buffer(1 << 14)
    load().MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
    ours, theirs = text.value.decode().strip(), MPI.Get_library_version().strip("\0 \n")
    if ours != theirs:
        raise BadInput(
            f"Spargo was built with {ours[:40]!r}, but mpi4py runs on {theirs[:40]!r}; "
            "install both with the same mpicc"
        )
    return comm


class Context(Configured):
    """A communicator, a device and a pool of memory, which several matrices may share.

    With no `comm` it has one rank and does not start MPI. Settings of matrices and solvers become
    their defaults here.
    """

    def __init__(self, comm: "Comm | None" = None, **settings: Value) -> None:
        self._comm = communicator_of(comm, None)
        self._stream: tuple[int, _handles.Stream] | None = None
        self._lock = threading.RLock()
        self._faults = Faults()
        self._library = NumPy()  # of the arrays that operators get: that of the solve's b
        with agreement(comm):
            text = as_text(settings)
        with holding(self._lock):
            self._object: _handles.Context = _handles.Context.create(comm, text)
        report = self._object.report
        self._device: int | None = None if report["backend"] == "cpu" else report["device"]

    def _gather(self, value: Result) -> list[Result]:
        return [value] if self._comm is None else self._comm.allgather(value)

    def _require_same(self, value: object, message: str) -> None:
        if len(set(self._gather(value))) > 1:
            raise BadInput(message)

    def _follow(self, library: NumPy) -> None:
        """Moves our work to the stream on which the library queues its own."""
        if library.device is None:
            return
        if library.device != self._device:
            ours = "the CPU" if self._device is None else f"GPU {self._device}"
            raise BadInput(f"the array is on GPU {library.device}, but the context is on {ours}")
        native, owner = library.stream()
        if not self._stream or self._stream[0] != native:
            stream = _handles.Stream(call("stream_adopt", self, native), owner)
            call("context_set_stream", self, stream)
            self._stream = native, stream

    def _accept(self, values: Any, name: str, rows: int | None, dtype: DType) -> Any:
        """The caller's vector or columns, packed. Local, so it belongs in an agreement."""
        library = library_of(values)
        values = library.array(values)
        shape = tuple(values.shape)
        if len(shape) not in (1, 2) or rows not in (None, shape[0]) or shape[1:] == (0,):
            raise BadInput(
                f"`{name}` has the shape {shape}, but should be ({rows},) or ({rows}, k)"
            )
        if scalar_type(library.dtype(values)).kind == "c" and dtype.kind != "c":
            raise BadInput(f"`{name}` is complex, but the matrix is {dtype}; make that complex too")
        self._follow(library)
        return library.packed(values, dtype)

    def _vector(self, layout: _handles.Layout, packed: Any) -> _handles.Vector:
        """Around the array where that is in the backend's memory, and else a copy."""
        library, columns = library_of(packed), packed.shape[1] if packed.ndim == 2 else 1
        array = library.describe(packed)
        if library.device == self._device:
            vector = _handles.Vector.wrap(layout, array, columns, layout.local_size)
            vector.needs.append(packed)
        else:
            vector = _handles.Vector.create(layout, library.dtype(packed), columns)
            vector.set_values(array)
        return vector

    def _deliver(self, vector: _handles.Vector, packed: Any) -> Any:
        """Brings the array that `vector` was made from up to date."""
        library = library_of(packed)
        if library.device != self._device:
            vector.call("get_values", library.describe(packed))
        return packed

    def _operator(self, given: Any, layout: _handles.Layout, dtype: DType) -> _handles.Operator:
        """From a function, or from anything with `matvec`, and for bicg `rmatvec`."""
        size = layout.local_size

        def apply(function: Callable[[Any], Any], x: int, y: int, _: int | None) -> None:
            source = self._library.zeros((size,), dtype)
            call("memory_copy", self, self._library.address(source), x, size * dtype.itemsize)
            result = self._accept(function(source).reshape(-1), "matvec(x)", size, dtype)
            call("memory_copy", self, y, library_of(result).address(result), size * dtype.itemsize)

        forward = partial(self._faults.attempt, apply, getattr(given, "matvec", given))
        operator = _handles.Operator.create(layout, layout, dtype, forward)
        if hasattr(given, "rmatvec"):
            operator.set_adjoint(partial(self._faults.attempt, apply, given.rmatvec))
        return operator


def communicator_of(comm: Any, context: Any) -> "Comm | None":
    """From the caller's two arguments."""
    if context is None:
        return comm if comm is None else checked(comm)
    if not isinstance(context, Context):
        raise BadInput(f"`context` must be a spargo.Context, not {context!r}")
    return context._comm


def context_for(
    comm: "Comm | None", context: Context | None, settings: dict[str, Value], library: NumPy
) -> Context:
    """The caller's, or else a new one that takes its settings out of `settings`."""
    with agreement(communicator_of(comm, context)):
        ours = take(settings, "context")
        if context and (ours or comm not in (None, context._comm)):
            raise BadInput(f"`{next(iter(ours), 'comm')}` belongs to the context that exists")
    if library.device is not None:
        ours = {"backend": "cuda", "device": library.device, **ours}
    return context or Context(comm, **ours)
