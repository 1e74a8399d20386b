"""The LinearOperators that share a solver's set-up."""

from functools import partial
from typing import TYPE_CHECKING, Any

from . import _handles
from ._arrays import converter_to, library_of, viewed
from ._context import Context
from ._errors import NotConverged
from ._handles import Transpose
from ._operator import Applied, ArrayOperator
from ._ranks import agreement
from ._settings import Value

if TYPE_CHECKING:
    from ._solver import Monitor, Solver


class Transposed(ArrayOperator):
    """`solver.T` or `solver.H`, which shares the solver's set-up and its report."""

    def __init__(self, solver: "Solver", transpose: Transpose) -> None:
        super().__init__(solver.dtype, solver.shape)
        self.solver, self._kind = solver, transpose

    def solve(
        self, b: Any, x0: Any = None, *, monitor: "Monitor | None" = None, **limits: Value
    ) -> Any:
        """As a solver's."""
        return self.solver._solve(self._kind, b, x0, monitor, limits)

    def _transpose(self) -> Any:
        return self.solver if self._kind == Transpose.PLAIN else super()._transpose()

    def _adjoint(self) -> Any:
        return self.solver if self._kind == Transpose.CONJUGATE else super()._adjoint()

    def _matmat(self, x: Any) -> Any:
        return self.solve(x)

    def _rmatmat(self, x: Any) -> Any:
        if self._kind == Transpose.CONJUGATE:
            return self.solver.solve(x)
        return converter_to(x)(self.solver.solve(viewed(x).conj()).conj())

    matvec = matmat = _matvec = _matmat
    rmatvec = rmatmat = _rmatvec = _rmatmat


class Preconditioner(Applied):
    """A solver's own preconditioner, or its conjugate transpose."""

    def __init__(self, solver: "Solver", *, is_adjoint: bool = False) -> None:
        self.solver, self.is_adjoint = solver, is_adjoint
        self._adopt(solver.context, solver._object, solver.dtype, solver._rows, solver._rows)

    def _renew(self) -> None:
        solver = self.solver
        solver._renew()
        if self._object is not solver._object:
            self._adopt(solver.context, solver._object, solver.dtype, solver._rows, solver._rows)

    def _operator_in(self, context: Context) -> _handles.Operator | None:
        is_direct = context is self.context and not self.is_adjoint
        return self.solver._object.preconditioner if is_direct else None

    def _apply(self, x: Any) -> Any:
        solver, context, library = self.solver, self.context, library_of(x)
        self._renew()
        with agreement(self._comm):
            packed = context._accept(x, "x", self.shape[0], self.dtype)
            y = library.zeros(tuple(packed.shape), self.dtype)
        vectors = context._vector(self._rows, packed), context._vector(self._rows, y)
        name = "apply_adjoint" if self.is_adjoint else "apply"
        solver._require_idle()
        solver._run(library, partial(solver._object.preconditioner.call, name, *vectors))
        return context._deliver(vectors[1], y)

    def _adjoint(self) -> "Preconditioner":
        return Preconditioner(self.solver, is_adjoint=not self.is_adjoint)

    def _rmatmat(self, x: Any) -> Any:
        return self._adjoint()._matmat(x)

    rmatvec = rmatmat = _rmatvec = _rmatmat


class Approximation(ArrayOperator):
    """A solver that gives its answer so far, where it would raise NotConverged."""

    def __init__(self, solver: "Solver") -> None:
        super().__init__(solver.dtype, solver.shape)
        self.solver = solver

    def _attempt(self, x: Any) -> Any:
        """The best x might be zero, which no preconditioner may give."""
        solver = self.solver
        lenient: dict[str, Value] = {
            "on_failure": "last",
            "scaled_test": False,
            "inconsistent": "project",
        }
        with solver.context._lock.held():
            settings = solver.settings
            solver.configure(**lenient)
            try:
                return solver.solve(x)
            except NotConverged as error:
                return error.x
            finally:
                solver.configure(**{key: settings[key] for key in lenient})

    def _matmat(self, x: Any) -> Any:
        return self.solver._by_parts(self._attempt, x)

    matvec = matmat = _matvec = _matmat
