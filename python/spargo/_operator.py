"""SciPy's LinearOperator, on a rank's entries, for the arrays of any library."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, SuperLU

from . import _handles
from ._arrays import DType, converter_to, library_of, require_unmasked
from ._context import Configured, Context, exclusive
from ._ranks import agreement


class Factors:
    """SciPy's `splu` or `spilu`, which itself takes only NumPy's arrays that its type can hold."""

    def __init__(self, factors: SuperLU) -> None:
        self.factors = factors
        self.dtype = factors.solve(np.zeros(factors.shape[0], np.float32)).dtype

    def matvec(self, r: Any, transpose: str = "N") -> Any:
        r = library_of(r).on_host(r)
        if r.dtype.kind == "c" and self.dtype.kind != "c":
            return self.matvec(r.real, transpose) + 1j * self.matvec(r.imag, transpose)
        return self.factors.solve(r.astype(self.dtype, copy=False), transpose)

    def rmatvec(self, r: Any) -> Any:
        return self.matvec(r, "H")


class ArrayOperator(LinearOperator):  # type: ignore[misc]
    """SciPy's own products would turn a GPU's array into the host's, and drop a mask."""

    def dot(self, x: Any) -> Any:
        shape = getattr(x, "shape", None)
        is_array = isinstance(x, list | tuple) or (hasattr(x, "__dlpack__") and shape != ())
        return self._matmat(x) if is_array else super().dot(x)

    def __rmul__(self, x: Any) -> Any:
        require_unmasked(x, "x")
        return super().__rmul__(x)


class Applied(Configured, ArrayOperator):
    context: Context
    dtype: DType
    shape: tuple[int, int]
    _object: _handles.Applicable

    def _adopt(
        self, context: Context, ours: _handles.Applicable, dtype: DType, *layouts: _handles.Layout
    ) -> None:
        self.context, self._comm, self._lock = context, context._comm, context._lock
        self._object, (self._rows, self._columns) = ours, layouts
        LinearOperator.__init__(self, dtype, (self._rows.local_size, self._columns.local_size))

    def _input(self, values: Any, name: str, layout: _handles.Layout) -> _handles.Vector:
        with agreement(self._comm):
            packed = self.context._accept(values, name, layout.local_size, self.dtype)
        return self.context._vector(layout, packed)

    def _operator_in(self, context: Context) -> _handles.Operator | None:
        """What C can apply in that context with no call back into Python."""
        return self._object.operator if context is self.context else None

    def _apply(self, x: Any) -> Any:
        raise NotImplementedError

    def _matmat(self, x: Any) -> Any:
        return self._by_parts(self._apply, x)

    @exclusive
    def _by_parts(self, apply: Callable[[Any], Any], x: Any) -> Any:
        """SciPy's methods give real operators complex vectors."""
        with agreement(self._comm):
            library, convert = library_of(x), converter_to(x)
            x = library.array(x, "x")
            is_split = library.dtype(x).kind == "c" and self.dtype.kind != "c"
        self.context._require_same(is_split, "`x` is complex on some ranks only")
        return convert(apply(x.real) + 1j * apply(x.imag) if is_split else apply(x))

    matvec = matmat = _matvec = _matmat
