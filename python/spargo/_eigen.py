"""Eigensolvers, and the one call that makes an eigensolver and uses it."""

import operator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _handles
from ._arrays import NumPy, converter_to, library_of
from ._context import Configured, communicator_of, exclusive
from ._errors import BadInput, NotConverged
from ._faults import attempt, raising_faults
from ._gradients import refuse_gradients
from ._library import CONSTANTS, call
from ._matrix import Matrix, imply_scalar, shape_of
from ._ranks import agreement, gather
from ._recipe import current_objects, operator_of
from ._settings import Value
from ._solver import Monitor, Solver

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


class Handle(_handles.Configurable):
    kind = "eigensolver"


def target_of(which: str | None, shift: float | None) -> tuple[int, float]:
    if shift is not None:
        if which is not None:
            raise BadInput("give `which` or `shift`, and not both")
        if np.iscomplexobj(shift):
            raise BadInput("`shift` must be real")
        return CONSTANTS["EIGEN_NEAREST"], float(shift)
    if which not in (None, "lowest", "highest"):
        raise BadInput(f"`which` cannot be {which!r}; choose lowest or highest, or give a `shift`")
    return CONSTANTS["EIGEN_HIGHEST" if which == "highest" else "EIGEN_LOWEST"], 0.0


def is_plain_matrix(given: Any) -> bool:
    return hasattr(given, "ndim") and not hasattr(given, "matvec")


def require_square(comm: "Comm | None", a: Any) -> None:
    """Before a solver's own refusal, which would advise least squares."""
    with agreement(comm):
        height, width = a.global_shape if isinstance(a, Matrix) else shape_of(a)
    if not hasattr(a, "matvec"):
        height = sum(gather(comm, height))
    with agreement(comm):
        if height != width:
            raise BadInput(f"`A` is {height} x {width}, and only a square matrix has eigenvalues")


class Eigensolver(Configured):
    """Finds eigenpairs of A x = lambda B x, for a Hermitian `A` and a positive definite `mass` B.

    They are the "lowest" or the "highest", as `which` says, or those nearest to `shift`. The
    vectors are B-orthogonal to the columns of `constraints`. `options` are those of `Solver`.
    """

    _object: Handle
    solver: Solver
    mass: Matrix | None = None
    _sources: tuple[object, ...] = ()

    @raising_faults
    def __init__(
        self,
        A: Any,
        *,
        mass: Any = None,
        which: str | None = None,
        shift: float | None = None,
        constraints: Any = None,
        **options: Any,
    ) -> None:
        for part in (A, mass):
            if isinstance(part, Matrix) and options.get("context") is None:
                options["context"] = part.context
        comm = communicator_of(options.get("comm"), options.get("context"))
        require_square(comm, A)
        with agreement(comm):
            refuse_gradients("eigen", A, mass)
            self._target = target_of(which, shift)
            if mass is not None and not isinstance(A, Matrix):
                shape_of(mass)
                imply_scalar(options, A, mass)
            if mass is None and is_plain_matrix(options.get("M")):
                raise BadInput(
                    "`M` is the preconditioner, and the mass of SciPy's eigsh is `mass`; "
                    "to precondition with this matrix, give it as a LinearOperator"
                )
            if shift is not None and options.get("M") is not None:
                raise BadInput("with a `shift` the direct solver serves, so leave out `M`")
            if options.get("method", "auto") != "auto":
                raise BadInput("eigenpairs always come from LOBPCG, so leave out `method`")
        self.solver = solver = Solver(A, **options)
        self._comm, self._lock = solver._comm, solver._lock
        self._library: NumPy = library_of(A)
        self._convert = converter_to(A)
        given = mass is None, constraints is None
        solver.context._require_same(given, "every rank must give an eigensolver the same options")
        with self._lock.held():
            self._b = None if mass is None else self._mass_operator(mass)
            self._constraints = solver._given(constraints, "constraints")
            self._renew()

    @exclusive
    def _renew(self) -> None:
        sources = current_objects(self.solver, self._b)
        if sources != self._sources:
            b = operator_of(self._b)
            ours = Handle(call("eigensolver_create", self.solver, b), sources, b)
            ours.call("set_target", *self._target)
            ours.call("set_constraints", self._constraints)
            self._object, self._sources = ours, sources

    def _mass_operator(self, mass: Any) -> Matrix | _handles.Operator:
        solver = self.solver
        is_function = hasattr(mass, "matvec") and not isinstance(mass, Matrix)
        with agreement(self._comm):
            width = solver.shape[1] if hasattr(mass, "matvec") else solver._rows.global_size
            if shape_of(mass) != (solver.shape[0], width):
                raise BadInput(f"`mass` has the shape {shape_of(mass)}, unlike A")
            if library_of(mass).dtype(mass).kind == "c" and solver.dtype.kind != "c":
                raise BadInput(f"`mass` is complex, but A is {solver.dtype}; make that complex too")
        if is_function:
            return solver.context._operator(mass, solver._rows, solver.dtype)
        self.mass = solver._matrix(mass, "")
        return self.mass

    @property
    def settings(self) -> dict[str, Any]:
        """Those of its solver."""
        return self.solver.settings

    def configure(self, **settings: Value) -> None:
        """Changes the settings of its solver."""
        self.solver.configure(**settings)

    @property
    @exclusive
    def pairs(self) -> list[dict[str, Any]]:
        """The report of each pair of the last solve."""
        return self._object.reports("pair_report")

    def _start(self, library: NumPy, k: int, x0: Any) -> Any:
        """Local. The library fills in the columns that are zero."""
        solver = self.solver
        if operator.index(k) < 1:
            raise BadInput(f"`k` must be at least 1, not {k}")
        solver.context._follow(library)
        x = library.zeros((solver.shape[0], k), solver.dtype)
        if x0 is not None:
            x0 = solver.context._accept(x0, "x0", solver.shape[0], solver.dtype)
            x0 = x0 if x0.ndim == 2 else x0[:, None]
            if x0.shape[1] > k:
                raise BadInput(f"`x0` has {x0.shape[1]} columns, and `k` is only {k}")
            x[:, : x0.shape[1]] = x0
        return x

    @exclusive
    def solve(self, k: int, x0: Any = None, *, monitor: Monitor | None = None) -> tuple[Any, Any]:
        """Returns `k` eigenvalues, and their vectors as columns, in arrays like `x0` or `A`.

        `x0` holds up to `k` vectors to start from. `monitor` is as a solver's, and hears of the
        worst pair. NotConverged holds the values and the vectors so far as its `x`.
        """
        solver, library, convert = self.solver, self._library, self._convert
        solver._require_idle()
        self._renew()
        with agreement(self._comm):
            if x0 is not None:
                library, convert = library_of(x0), converter_to(x0)
            x = self._start(library, k, x0)
        vectors = solver.context._vector(solver._rows, x)

        def answer() -> tuple[Any, Any]:
            values = np.empty(k)
            self._object.call("get_values", k, values)
            solver.context._deliver(vectors, x)
            return convert(library.array(values, "values")), convert(x)

        def run() -> None:
            try:
                self._object.call("solve", vectors)
            except NotConverged as error:
                error.x, error.report = answer(), self.report
                raise

        solver._object.set_monitor(partial(attempt, monitor or (lambda *_: False)))
        if self.mass is not None:
            self.mass._solves += 1
        try:
            solver._run(library, run)
        finally:
            if self.mass is not None:
                self.mass._solves -= 1
            solver._object.set_monitor(None)
        return answer()


@raising_faults
def eigen(
    A: Any,
    k: int,
    x0: Any = None,
    *,
    mass: Any = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> tuple[Any, Any]:
    """Returns `k` eigenvalues of A x = lambda mass x, by default the lowest, and their vectors.

    `options` are those of `Eigensolver`.
    """
    return Eigensolver(A, mass=mass, **options).solve(k, x0, monitor=monitor)
