"""Solvers, and the one call that makes a solver and uses it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import SuperLU

from . import _handles
from ._arrays import DType, NumPy, converter_to, is_narrowed, library_of, require_columns
from ._context import Context, communicator_of, context_for, exclusive
from ._errors import BadInput, NotConverged, Unsupported
from ._faults import FAULTS, attempt, raising_faults
from ._gradients import Solve, solve_with_gradients, wants_gradient
from ._handles import Layout, Transpose, Vector
from ._matrix import Matrix, imply_block_size, imply_scalar, row_layout, shape_of, type_for
from ._operator import Applied, Factors
from ._ranks import agreement, gather, share_fault
from ._recipe import Recipe
from ._settings import Value, as_text, key_of, take
from ._solver_operators import Approximation, Preconditioner, Transposed
from ._spare import borrowed_context

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Monitor = Callable[[int, int, float], object]
Limits = dict[str, Value]
LIMITS = ("rtol", "atol", "max_iterations")


def shared_context(comm: "Comm | None", settings: dict[str, Value], *parts: Any) -> Context | None:
    """That of the first part which must, or can, be in the solver's."""
    for part in parts:
        if isinstance(part, Matrix):
            return part.context
    for part in parts:
        if isinstance(part, Solver) and part.context._suits(comm):
            return None if take(dict(settings), "context") else part.context
    return None


def real_columns(context: Context, values: Any, name: str, rows: int | None) -> Any:
    """Local."""
    library = library_of(values)
    if library.dtype(library.array(values, name)).kind == "c":
        raise BadInput(f"`{name}` must be real")
    return context._accept(values, name, rows, np.dtype(float))


def imply_blocks_of_nodes(
    context: Context, a: Any, points: Any, settings: dict[str, Value]
) -> None:
    """Where each point has an unknown for each of its axes."""
    with agreement(context._comm):
        height, axes = shape_of(a)[0], points.shape[1] if points.ndim == 2 else 1
    imply_block_size(context, axes if axes <= 3 and len(points) * axes == height else 1, settings)


class Solver(Applied):
    """A method and a preconditioner for `A`, which are set up once for many solves.

    `A` is a `Matrix`, whatever makes one, or an operator with `shape`, `dtype` and `matvec`.
    `M` approximates the inverse: a function, an operator, a matrix or a solver. Without it, the
    `precond` setting's preconditioner is built from `preconditioner_matrix`, or else from `A`.

    As a LinearOperator a solver applies the inverse, and raises NotConverged as `solve` does.
    """

    _object: _handles.Solver
    matrix: Matrix | None = None
    preconditioner_matrix: Matrix | None = None
    _recipe: Recipe

    @raising_faults
    def __init__(
        self,
        A: Any,
        *,
        M: Any = None,
        preconditioner_matrix: Any = None,
        null_space: Any = None,
        left_null_space: Any = None,
        near_null_space: Any = None,
        coordinates: Any = None,
        fields: Any = None,
        gradient: Any = None,
        schur_complement: Any = None,
        comm: "Comm | None" = None,
        context: Context | None = None,
        row_indices: ArrayLike | None = None,
        **settings: Value,
    ) -> None:
        context = context or (A.context if isinstance(A, Matrix) else None)
        with agreement(communicator_of(comm, context)):
            context = context or shared_context(comm, settings, A, preconditioner_matrix, M)
            if isinstance(M, str) or (M is not None and "precond" in settings):
                raise BadInput("name a preconditioner with `precond`, or give your own as `M`")
        context = context_for(comm, context, settings, A)
        options = (
            M,
            preconditioner_matrix,
            null_space,
            left_null_space,
            near_null_space,
            coordinates,
            fields,
            gradient,
            schur_complement,
        )
        given = tuple(option is None for option in options)
        context._require_same(given, "every rank must give a solver the same options")
        if isinstance(M, Solver) and M.context is not context:
            M = M.as_preconditioner()
            settings.setdefault("method", "fgmres")  # as auto takes where it can see a solver
        of_matrix = take(settings, "matrix")
        with agreement(context._comm):
            text, matrix_text = as_text(settings), as_text(of_matrix)
        with context._lock.held():
            points = None
            if coordinates is not None:
                with agreement(context._comm):
                    points = real_columns(context, coordinates, "coordinates", None)
                if row_indices is None and gradient is None and not isinstance(A, Matrix):
                    imply_blocks_of_nodes(context, A, points, of_matrix)
            system, layout, dtype = self._system(context, A, row_indices, of_matrix)
            self._recipe = recipe = Recipe(system, f"{text} guess=given")
            self._adopt(context, recipe.solver, dtype, layout, layout)
            if preconditioner_matrix is not None:
                self.preconditioner_matrix = self._matrix(preconditioner_matrix, matrix_text)
                recipe.give("preconditioner_matrix", self.preconditioner_matrix)
            if M is not None:
                recipe.give("preconditioner", self._preconditioner(M))
            self._set_spaces(null_space, left_null_space, near_null_space)
            self._set_unknowns(points, fields, gradient)
            if schur_complement is not None:
                recipe.give("schur_complement", self._hint(schur_complement, None, None))

    def _renew(self) -> None:
        if self._solves:
            return
        with self._lock.held():
            if self._recipe.renew():
                rows = self._rows if self.matrix is None else self.matrix._rows
                self._adopt(self.context, self._recipe.solver, self.dtype, rows, rows)

    @exclusive
    def configure(self, **settings: Value) -> None:
        """Changes settings, or on an error none. New tolerances need no new set-up."""
        super().configure(**settings)
        self._recipe.note_settings(as_text(settings))

    def _system(
        self, context: Context, a: Any, rows: ArrayLike | None, settings: dict[str, Value]
    ) -> tuple[Applied | _handles.Operator, Layout, DType]:
        if isinstance(a, Matrix):
            if rows is not None or settings or a.context is not context:
                raise BadInput("a Matrix keeps its context, rows and settings; see its configure")
            self.matrix = a
        elif hasattr(a, "matvec"):
            with agreement(context._comm):
                if (shape := shape_of(a))[0] != shape[1]:
                    raise BadInput(
                        f"an operator's shape must be square, not {shape}; "
                        "to fit a system of any shape, call spargo.least_squares"
                    )
                dtype = type_for(a, settings)
            layout = row_layout(context, shape[0], rows, settings)
            return context._operator(a, layout, dtype), layout, dtype
        else:
            self.matrix = Matrix(
                a, comm=None, context=context, row_indices=rows, summed=False, **settings
            )
        return self.matrix, self.matrix._rows, self.matrix.dtype

    def _matrix(self, a: Any, text: str) -> Matrix:
        if isinstance(a, Matrix):
            return a
        return Matrix.__new__(Matrix)._fill(self.context, self._rows, a, self.dtype, text)

    def _preconditioner(self, given: Any) -> Applied | _handles.Operator:
        if isinstance(given, Applied) and given._operator_in(self.context):
            return given
        if hasattr(given, "matvec") or callable(given):
            return self.context._operator(given, self._rows, self.dtype)
        if isinstance(given, SuperLU):
            return self.context._operator(Factors(given), self._rows, self.dtype)
        return self._matrix(given, "")

    def _set_spaces(self, right: Any, left: Any, near: Any) -> None:
        if right is not None or left is not None:
            spaces = self._given(right, "null_space"), self._given(left, "left_null_space")
            self._recipe.give("null_space", *spaces)
        if near is not None:
            self._recipe.give("near_null_space", self._given(near, "near_null_space"))

    def _hint(self, a: Any, rows: Layout | None, columns: Layout | None) -> _handles.Matrix:
        """A copy, over these layouts where they fit it."""
        if isinstance(a, Matrix):
            return _handles.Matrix(a._object.call("create_transpose", Transpose.NO, "format=csr"))
        with agreement(self._comm):
            height, dtype = shape_of(a)[0], type_for(a, {})
        if rows is None or not all(gather(self._comm, height == self.shape[0])):
            rows = Layout.from_count(self.context._object, height)
        dtype = max(gather(self._comm, dtype))
        copy = Matrix.__new__(Matrix)._fill(self.context, rows, a, dtype, "format=csr", columns)
        return copy._object

    def _set_unknowns(self, points: Any, fields: Any, gradient: Any) -> None:
        context = self.context
        if fields is not None:
            with agreement(self._comm):
                labels = real_columns(context, fields, "fields", self.shape[0])
            self._recipe.give("fields", context._vector(self._rows, labels).copy())
        nodes = None if points is None else Layout.from_count(context._object, len(points))
        if gradient is not None:
            self._recipe.give("gradient", self._hint(gradient, self._rows, nodes))
        if nodes is not None:
            self._recipe.give("coordinates", context._vector(nodes, points).copy())

    def _given(self, values: Any, name: str) -> Vector | None:
        return None if values is None else self._input(values, name, self._rows).copy()

    def _run(self, library: NumPy, call: Callable[[], None]) -> None:
        """The caller's functions get that library's arrays, and cannot change what is in use."""
        context = self.context
        used = [
            part for part in (self, self.matrix, self.preconditioner_matrix) if part is not None
        ]
        outer, context._library = context._library, library
        for part in used:
            part._solves += 1
        try:
            call()
        finally:
            context._library = outer
            for part in used:
                part._solves -= 1
            share_fault(self._comm, next(iter(FAULTS.pending()), None))
            if FAULTS.pending():
                raise FAULTS.pending()[0]

    def _require_in_range(self, b: Any) -> None:
        """A b that single precision rounds to zero would be solved by zero."""
        sizes = abs(b).reshape(len(b), -1).T if len(b) else []
        largest = gather(self._comm, [float(column.max()) for column in sizes])
        for column in zip(*filter(None, largest), strict=False):
            if 0 < max(column) < np.finfo(self.dtype).tiny:
                raise BadInput(f"`b` is too small for {self.dtype}; scale it, or widen the matrix")

    @exclusive
    def set_up(self) -> None:
        """Sets up whatever is missing or out of date. Optional, since a solve does so too.

        With `reuse="keep"`, this is how to have the preconditioner rebuilt for new values.
        """
        self._require_idle()
        self._renew()
        self._run(self.context._library, self._object.set_up)

    @exclusive
    def rebuild(self) -> None:
        """Sets everything up anew from the present values, whatever `reuse` is."""
        self._require_idle()
        self._renew()
        self._run(self.context._library, partial(self._object.call, "rebuild"))

    @property
    @exclusive
    def parts(self) -> list[dict[str, Any]]:
        """Once it is set up: the method, then the preconditioner's parts, each before its own."""
        return self._object.reports("part_report")

    @property
    @exclusive
    def columns(self) -> list[dict[str, Any]]:
        """How each column of the last solve ended.

        A real solver lists the real parts of a complex b, and then its imaginary parts.
        """
        return self._object.reports("column_report")

    @exclusive
    def level(self, number: int, which: str = "matrix") -> Matrix:
        """A copy of the "matrix", "prolongator" or "restrictor" of a level of multigrid."""
        names = ("matrix", "prolongator", "restrictor")
        with agreement(self._comm):
            if which not in names:
                raise BadInput(f"`which` cannot be {which!r}; choose from {', '.join(names)}")
        copy = _handles.Matrix(self._object.call("copy_level", number, names.index(which)))
        return Matrix.__new__(Matrix)._hold(self.context, copy)

    @property
    def preconditioner(self) -> Preconditioner:
        """The preconditioner alone, as a LinearOperator. Using it sets up what is out of date."""
        return Preconditioner(self)

    def solve(
        self, b: Any, x0: Any = None, *, monitor: Monitor | None = None, **limits: Value
    ) -> Any:
        """Returns x, an array like `b`, which may have several columns.

        `monitor` gets the column, the iteration and an estimate of the relative residual. True from
        it ends the solve. `rtol`, `atol` and `max_iterations` hold for this call alone.
        """
        return self._solve(Transpose.NO, b, x0, monitor, limits)

    def _solve(
        self, transpose: Transpose, b: Any, x0: Any, monitor: Monitor | None, limits: Limits
    ) -> Any:
        solve = partial(self._solve_within, limits, transpose, x0, monitor)
        if wants_gradient(b):
            return self._with_gradients(None, b, solve, transpose, limits)
        convert = converter_to(b)
        try:
            return convert(solve(b))
        except NotConverged as error:
            error.x = convert(error.x)
            raise

    def _with_gradients(
        self, a: Any, b: Any, solve: Solve, transpose: Transpose, limits: Limits
    ) -> Any:
        def revision() -> tuple[int, int] | None:
            matrix = self.matrix
            return None if matrix is None else (matrix._growths, matrix._object.report["revision"])

        if wants_gradient(a) and self.matrix and self.matrix.settings["symmetric"] != "no":
            raise Unsupported("gradients reach the matrix's values only with symmetric='no'")
        revision_before = revision()

        def solve_adjoint(g: Any) -> Any:
            if revision() != revision_before:
                raise BadInput("the matrix has had new values since the solve of this gradient")
            other = Transpose.NO if transpose else Transpose.CONJUGATE
            adjoint = partial(self._solve_within, limits, other, None, None)
            return adjoint(g.conj()).conj() if transpose == Transpose.PLAIN else adjoint(g)

        return solve_with_gradients(a, b, solve, solve_adjoint, len(gather(self._comm, None)))

    @exclusive
    def _solve_within(
        self, limits: Limits, transpose: Transpose, x0: Any, monitor: Monitor | None, b: Any
    ) -> Any:
        with agreement(self._comm):
            if others := [key for key in map(key_of, limits) if key not in LIMITS]:
                raise BadInput(f"one solve can change {', '.join(LIMITS)}, but not {others[0]}")
        if not limits:
            return self._solve_by_parts(transpose, b, x0, monitor)
        settings = self.settings
        self.configure(**limits)
        try:
            return self._solve_by_parts(transpose, b, x0, monitor)
        finally:
            self.configure(**{key: settings[key] for key in limits})

    def _solve_by_parts(
        self, transpose: Transpose, b: Any, x0: Any, monitor: Monitor | None
    ) -> Any:
        """A real solver takes a complex column as two real ones."""
        with agreement(self._comm):
            library = library_of(b)
            b = library.array(b, "b")
            is_split = library.dtype(b).kind == "c" and self.dtype.kind != "c"
            require_columns(b, "b", self.shape[1])
            if is_split and x0 is not None:
                x0 = library.array(x0, "x0") + 0j
                require_columns(x0, "x0", self.shape[0])
        self.context._require_same(is_split, "`b` is complex on some ranks only")
        if not is_split:
            return self._solve_columns(transpose, b, x0, monitor)

        def split(values: Any) -> Any:
            return library.module.column_stack([values.real, values.imag])

        def joined(parts: Any) -> Any:
            x = parts[:, : parts.shape[1] // 2] + 1j * parts[:, parts.shape[1] // 2 :]
            return x if b.ndim == 2 else x[:, 0]

        try:
            return joined(
                self._solve_columns(transpose, split(b), x0 if x0 is None else split(x0), monitor)
            )
        except NotConverged as error:
            error.x = joined(error.x)
            raise

    def _solve_columns(self, transpose: Transpose, b: Any, x0: Any, monitor: Monitor | None) -> Any:
        self._require_idle()
        self._renew()
        context, library = self.context, library_of(b)
        with agreement(self._comm):
            packed = context._accept(b, "b", self.shape[1], self.dtype)
            starts_elsewhere = x0 is None and library.device != context._device
            shape = self.shape[0], *packed.shape[1:]
            x = (library.empty if starts_elsewhere else library.zeros)(shape, self.dtype)
            if x0 is not None:
                x0 = context._accept(library.array(x0, "x0"), "x0", self.shape[0], self.dtype)
                if x0.shape != x.shape:
                    raise BadInput(f"`x0` has the shape {tuple(x0.shape)}, unlike b")
                x[...] = x0
        if any(gather(self._comm, is_narrowed(b, self.dtype))):
            self._require_in_range(b)
        source = context._vector(self._columns, packed)
        if starts_elsewhere:
            vectors = source, Vector.create(self._rows, self.dtype, source.columns)
        else:
            vectors = source, context._vector(self._rows, x)

        def run() -> None:
            try:
                self._object.call("solve_transposed", transpose, *vectors)
            except NotConverged as error:
                error.x, error.report = context._deliver(vectors[1], x), self.report
                raise

        self._object.set_monitor(partial(attempt, monitor or (lambda *_: False)))
        try:
            self._run(library, run)
        finally:
            self._object.set_monitor(None)
        return context._deliver(vectors[1], x)

    def _transpose(self) -> Transposed:
        return Transposed(self, Transpose.PLAIN)

    def _adjoint(self) -> Transposed:
        return Transposed(self, Transpose.CONJUGATE)

    def _rmatmat(self, x: Any) -> Any:
        return self._adjoint().solve(x)

    rmatvec = rmatmat = _rmatvec = _rmatmat

    def _apply(self, x: Any) -> Any:
        return self.solve(x)

    def _matmat(self, x: Any) -> Any:
        return self.solve(x) if wants_gradient(x) else super()._matmat(x)

    matvec = matmat = _matvec = _matmat

    def as_preconditioner(self) -> Any:
        """A LinearOperator that gives the answer so far where this one would raise NotConverged."""
        return Approximation(self)


SOLVER_OPTIONS = set(inspect.signature(Solver).parameters)


@raising_faults
def solve(A: Any, b: Any, x0: Any = None, *, monitor: Monitor | None = None, **options: Any) -> Any:
    """Returns the x of A x = b, in the type that holds both. `options` are those of `Solver`."""
    if not isinstance(A, Matrix):
        with agreement(communicator_of(options.get("comm"), options.get("context"))):
            imply_scalar(options, A, library_of(b).array(b, "b"))
    if wants_gradient(A, b):
        solver = Solver(A, **options)
        forward = partial(solver._solve_within, {}, Transpose.NO, x0, monitor)
        return solver._with_gradients(A, b, forward, Transpose.NO, {})
    parts = A, *options.values()
    if any(options.get(key) is not None for key in ("comm", "context")) or any(
        isinstance(part, Applied) for part in parts
    ):
        return Solver(A, **options).solve(b, x0, monitor=monitor)
    settings = {key: options.pop(key) for key in list(options) if key not in SOLVER_OPTIONS}
    with borrowed_context(settings, A) as context:
        options["context"] = context
        return Solver(A, **options, **settings).solve(b, x0, monitor=monitor)
