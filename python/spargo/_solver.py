"""Solvers, and the one call that makes a solver and uses it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from . import _handles
from ._arrays import DType, library_of, scalar_type
from ._context import Context, agreement, communicator_of, context_for
from ._errors import BadInput, NotConverged
from ._handles import Layout, Vector
from ._matrix import SCALARS, Applied, Matrix, row_layout, shape_of, type_for
from ._settings import Value, as_text, take

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Monitor = Callable[[int, int, float], bool | None]


class Solver(Applied):
    """A method and a preconditioner for `A`, which are set up once for many solves.

    `A` is a `Matrix`, whatever makes one, or an operator with `shape`, `dtype` and `matvec`.
    `preconditioner` approximates the inverse: a function, an operator or a matrix. Without it,
    the `precond` setting's is built from `preconditioner_matrix`, or else from `A`.

    As a LinearOperator a solver applies the inverse. That raises NotConverged as `solve` does,
    unless it stopped at a `max_iterations` that you set, as a preconditioner's solver would.
    """

    _object: _handles.Solver
    matrix: Matrix | None

    def __init__(
        self,
        A: Any,
        *,
        preconditioner: Any = None,
        preconditioner_matrix: Any = None,
        null_space: Any = None,
        left_null_space: Any = None,
        near_null_space: Any = None,
        coordinates: Any = None,
        comm: "Comm | None" = None,
        context: Context | None = None,
        rows: ArrayLike | None = None,
        **settings: Value,
    ) -> None:
        parts = (A, preconditioner, preconditioner_matrix)
        if context is None:
            context = next((part.context for part in parts if isinstance(part, Applied)), None)
        context = context_for(comm, context, settings, library_of(A))
        self._is_limited = "max_iterations" in settings
        matrix_settings = take(settings, "matrix")
        with agreement(context._comm):
            text = as_text(settings)
        system, layout, dtype = self._system(context, A, rows, matrix_settings)
        self._adopt(context, _handles.Solver.create(system, f"{text} guess=given"), layout, layout)
        LinearOperator.__init__(self, dtype, (layout.local_size, layout.local_size))
        if preconditioner_matrix is not None:
            self._object.set_preconditioner_matrix(self._matrix(preconditioner_matrix))
        if preconditioner is not None:
            self._object.set_preconditioner(self._preconditioner(preconditioner))
        if null_space is not None or left_null_space is not None:
            right = self._given(null_space, "null_space")
            self._object.set_null_space(right, self._given(left_null_space, "left_null_space"))
        if near_null_space is not None:
            self._object.set_near_null_space(self._given(near_null_space, "near_null_space"))
        if coordinates is not None:
            with agreement(self._comm):
                points = context._accept(coordinates, "coordinates", None, np.dtype(float))
            nodes = Layout.from_count(context._object, len(points))
            self._object.set_coordinates(context._vector(nodes, points))

    def _system(
        self, context: Context, a: Any, rows: ArrayLike | None, settings: dict[str, Value]
    ) -> tuple[_handles.Operator, Layout, DType]:
        if isinstance(a, Matrix):
            if rows is not None or settings or a.context is not context:
                raise BadInput("a Matrix keeps its context, `rows` and settings; see its configure")
            self.matrix = a
        elif hasattr(a, "matvec"):
            self.matrix = None
            with agreement(context._comm):
                if (shape := shape_of(a))[0] != shape[1]:
                    raise BadInput(f"an operator's shape must be square, not {shape}")
                dtype = type_for(a, settings)
            layout = row_layout(context, shape[0], rows, settings)
            return context._operator(a, layout, dtype), layout, dtype
        else:
            self.matrix = Matrix(a, comm=None, context=context, rows=rows, **settings)
        return self.matrix._object.operator, self.matrix._rows, self.matrix.dtype

    def _matrix(self, a: Any) -> _handles.Matrix:
        if isinstance(a, Matrix):
            return a._object
        return Matrix.__new__(Matrix)._fill(self.context, self._rows, a, self.dtype, "")._object

    def _preconditioner(self, given: Any) -> _handles.Operator:
        if isinstance(given, Applied) and given.context is self.context:
            return given._object.operator
        if hasattr(given, "matvec") or callable(given):
            return self.context._operator(given, self._rows, self.dtype)
        return self._matrix(given).operator

    def _given(self, values: Any, name: str) -> Vector | None:
        if values is None:
            return None
        with agreement(self._comm):
            packed = self.context._accept(values, name, self.shape[0], self.dtype)
        return self.context._vector(self._rows, packed)

    def configure(self, **settings: Value) -> None:
        """Changes settings, or on an error none. New tolerances need no new set-up."""
        super().configure(**settings)
        self._is_limited |= "max_iterations" in settings

    def set_up(self) -> None:
        """Sets up afresh. Optional: a solve sets up whatever is missing or out of date."""
        with self.context._faults.collected():
            self._object.set_up()

    def solve(self, b: Any, x0: Any = None, *, monitor: Monitor | None = None) -> Any:
        """Returns x, an array like `b`, which may have several columns.

        `monitor` gets the column, the iteration and an estimate of the relative residual. True from
        it ends the solve.
        """
        context, faults = self.context, self.context._faults
        with agreement(self._comm):
            b = context._accept(b, "b", self.shape[0], self.dtype)
            context._library = library = library_of(b)
            x = library.zeros(tuple(b.shape), self.dtype)
            if x0 is not None:
                x0 = context._accept(library.array(x0), "x0", self.shape[0], self.dtype)
                if x0.shape != x.shape:
                    raise BadInput(f"`x0` has the shape {tuple(x0.shape)}, unlike b")
                x[...] = x0
        vectors = context._vector(self._rows, b), context._vector(self._rows, x)
        watch = monitor or (lambda *_: False)
        self._object.set_monitor(lambda *progress: faults.attempt(watch, *progress))
        try:
            with faults.collected():
                self._object.solve(*vectors)
        except NotConverged as error:
            error.x, error.report = context._deliver(vectors[1], x), self.report
            raise
        finally:
            self._object.set_monitor(None)
        return context._deliver(vectors[1], x)

    def _apply(self, x: Any) -> Any:
        try:
            return self.solve(x)
        except NotConverged as error:
            if self._is_limited and error.report["reason"] == "limit":
                return error.x
            raise


def solve(A: Any, b: Any, x0: Any = None, *, monitor: Monitor | None = None, **options: Any) -> Any:
    """Returns the x of A x = b, in the type that holds both. `options` are those of `Solver`."""
    library = library_of(b)
    if not isinstance(A, Matrix):
        with agreement(communicator_of(options.get("comm"), options.get("context"))):
            shape_of(A)
            dtype = scalar_type(library_of(A).dtype(A), library.dtype(library.array(b)))
        options.setdefault("scalar", next(name for name in SCALARS if SCALARS[name] == dtype))
    return Solver(A, **options).solve(b, x0, monitor=monitor)
