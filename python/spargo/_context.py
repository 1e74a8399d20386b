"""A context, and the passage of the caller's arrays through it."""

from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, cast

from . import _handles
from ._arrays import DType, NumPy, library_of, require_columns, require_no_overflow, scalar_type
from ._errors import BadInput
from ._faults import Arguments, Result, attempt, raising_faults
from ._library import call
from ._locks import NO_CUDA, NO_MPI, ContextLock
from ._ranks import Duplicate, agreement, checked, gather
from ._settings import Value, as_text, take

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


def exclusive(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a method of a `Configured`: other threads wait until it is done with the context."""

    guarded = raising_faults(method)

    @wraps(method)
    def locked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with cast(Configured, arguments[0])._lock.held():
            return guarded(*arguments, **keywords)

    return locked


class Configured:
    """What contexts, matrices and solvers have in common."""

    _object: _handles.Configurable
    _comm: "Comm | None"
    _lock: ContextLock
    _solves = 0  # that are under way with it

    @property
    def handle(self) -> int | None:
        """The C object, for `spargo.capi`. It stays this object's, until a pattern grows."""
        self._renew()
        return self._object.handle

    def _renew(self) -> None:
        """Makes the C object again, if one that it was made from has been replaced."""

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


class Context(Configured):
    """A communicator, a device and a pool of memory, which several matrices may share.

    With no `comm` it has one rank and does not start MPI. Settings of matrices and solvers become
    their defaults here.
    """

    @raising_faults
    def __init__(self, comm: "Comm | None" = None, **settings: Value) -> None:
        with agreement(communicator_of(comm, None)):
            text = as_text(settings)
        self._ranks = Duplicate(comm)
        self._comm = self._ranks.comm
        self._stream: tuple[int, _handles.Stream] | None = None
        self._lock = ContextLock()
        self._library = NumPy()  # of the arrays that operators get: that of the solve's b
        with self._lock.held():
            self._object: _handles.Context = _handles.Context.create(comm, text)
        report = self._object.report
        self._device: int | None = None if report.text("backend") == "cpu" else report["device"]
        if self._device is not None or self._comm is not None:
            self._lock.refusal_after_fork = NO_MPI if self._device is None else NO_CUDA

    def _suits(self, comm: "Comm | None") -> bool:
        return comm in (None, self._ranks.original)

    def _require_same(self, value: object, message: str) -> None:
        if len(set(gather(self._comm, value))) > 1:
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
        values = library.array(values, name)
        require_columns(values, name, rows)
        if scalar_type(library.dtype(values)).kind == "c" and dtype.kind != "c":
            raise BadInput(f"`{name}` is complex, but the matrix is {dtype}; make that complex too")
        self._follow(library)
        require_no_overflow(values, name, dtype)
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

    def _operator(
        self,
        given: Any,
        rows: _handles.Layout,
        dtype: DType,
        columns: _handles.Layout | None = None,
    ) -> _handles.Operator:
        """From a function, or from anything with `matvec`, and for an adjoint `rmatvec`."""
        columns = columns or rows
        height, width = rows.local_size, columns.local_size

        def apply(
            function: Callable[[Any], Any], taken: int, size: int, x: int, y: int, _: int | None
        ) -> None:
            source = self._library.zeros((taken,), dtype)
            call("memory_copy", self, self._library.address(source), x, taken * dtype.itemsize)
            result = function(source)
            result = library_of(result).array(result, "matvec(x)").reshape(-1)
            result = self._accept(result, "matvec(x)", size, dtype)
            call("memory_copy", self, y, library_of(result).address(result), size * dtype.itemsize)

        forward = partial(attempt, apply, getattr(given, "matvec", given), width, height)
        operator = _handles.Operator.create(rows, columns, dtype, forward)
        if hasattr(given, "rmatvec"):
            operator.set_adjoint(partial(attempt, apply, given.rmatvec, height, width))
        return operator


def communicator_of(comm: Any, context: Any) -> "Comm | None":
    """From the caller's two arguments."""
    if context is None:
        return comm if comm is None else checked(comm)
    if not isinstance(context, Context):
        raise BadInput(f"`context` must be a spargo.Context, not {context!r}")
    return context._comm


def context_for(
    comm: "Comm | None", context: Context | None, settings: dict[str, Value], matrix: Any
) -> Context:
    """The caller's, or else a new one that takes its settings out of `settings`, on the GPU
    that holds `matrix` if any does."""
    with agreement(communicator_of(comm, context)):
        ours, device = take(settings, "context"), library_of(matrix).device
        if context and (ours or not context._suits(comm)):
            raise BadInput(f"`{next(iter(ours), 'comm')}` belongs to the context that exists")
    if device is not None:
        ours = {"backend": "cuda", "device": device, **ours}
    return context or Context(comm, **ours)
