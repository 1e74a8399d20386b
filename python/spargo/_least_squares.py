"""The x that fits a system of any shape best."""

from typing import TYPE_CHECKING, Any

from . import _handles
from ._arrays import library_of
from ._context import Context, communicator_of, context_for
from ._errors import BadInput
from ._faults import raising_faults
from ._gradients import refuse_gradients
from ._handles import Layout
from ._library import call
from ._matrix import Matrix, imply_scalar, type_for
from ._ranks import agreement
from ._settings import Value, as_text, take
from ._solver import Monitor, Solver

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


def require_own_kinds(text: str) -> None:
    """What is named is never swapped. A context's defaults may be meant for other solvers."""
    named = dict(pair.split("=", 1) for pair in text.split())
    if named.get("method", "auto") != "auto":
        raise BadInput(f"method cannot be '{named['method']}'; least squares always takes LSMR")
    if named.get("precond", "auto") not in ("auto", "jacobi", "none"):
        raise BadInput(
            f"precond cannot be '{named['precond']}'; least squares takes auto, jacobi or none"
        )


class Fit(Solver):
    """Shares only a solver's way of solving."""

    def __init__(
        self, a: Any, context: Context, damping: float, settings: dict[str, Value]
    ) -> None:
        with agreement(context._comm):
            of_matrix: dict[str, Any] = take(settings, "matrix")
            require_own_kinds(text := as_text(settings))
            inputs = float(damping), f"{text} guess=given"
            if hasattr(a, "matvec") and not hasattr(a, "rmatvec"):
                raise BadInput("least squares needs the operator's adjoint, `rmatvec`")
        with context._lock.held():
            if isinstance(a, Matrix) or not hasattr(a, "matvec"):
                a = a if isinstance(a, Matrix) else Matrix(a, context=context, **of_matrix)
                self.matrix = a
                system, dtype, rows, columns = a._object.operator, a.dtype, a._rows, a._columns
            else:
                dtype = type_for(a, of_matrix)
                rows, columns = (Layout.from_count(context._object, size) for size in a.shape)
                system = context._operator(a, rows, dtype, columns)
            ours = _handles.Solver(call("solver_create_least_squares", system, *inputs), system)
            self._adopt(context, ours, dtype, columns, rows)

    def _renew(self) -> None:
        """It lasts for one solve."""


@raising_faults
def least_squares(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    damping: float = 0.0,
    with_report: bool = False,
    monitor: Monitor | None = None,
    comm: "Comm | None" = None,
    context: Context | None = None,
    **settings: Value,
) -> Any:
    """Returns the x with the least |A x - b|^2 + damping^2 |x|^2, and of several the nearest to
    `x0` or to zero. `with_report` makes that a pair, of x and the report.

    With `comm`, `A` and `b` hold this rank's rows, and x has an even share of the unknowns.
    `A` may be an operator with `matvec` and `rmatvec`, whose `shape` has this rank's shares.
    """
    if isinstance(A, Matrix):
        with agreement(A._comm):
            if context not in (None, A.context) or take(dict(settings), "context", "matrix"):
                raise BadInput("a Matrix keeps its context, rows and settings; see its configure")
        context = A.context
    else:
        with agreement(communicator_of(comm, context)):
            imply_scalar(settings, A, library_of(b).array(b, "b"))
        context = context_for(comm, context, settings, A)
    with agreement(context._comm):
        refuse_gradients("least_squares", A, b)
    fit = Fit(A, context, damping, settings)
    x = fit.solve(b, x0, monitor=monitor)
    return (x, fit.report) if with_report else x
