"""A sparse matrix in the backend's memory, from a library's or from a file."""

import os
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _handles
from ._arrays import DType, is_narrowed, library_of, require_unmasked, scalar_type, viewed
from ._context import Context, context_for, exclusive
from ._errors import BadInput
from ._faults import raising_faults
from ._growth import Insertion, assemble, copy_constraints, fits, grown
from ._handles import Layout, Path, Transpose, Vector
from ._library import TYPES, Array, call
from ._operator import Applied
from ._ranks import agreement, gather
from ._settings import Value, as_text

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

LARGEST_BLOCK = 1024  # that the setting block_size takes
SCALARS = dict(zip(("real32", "real64", "complex64", "complex128"), TYPES, strict=False))


def shape_of(a: Any) -> tuple[int, int]:
    shape = tuple(getattr(viewed(a), "shape", ()))
    if len(shape) != 2:
        raise BadInput(f"a matrix must have two dimensions, unlike this {type(a).__name__}{shape}")
    return shape[0], shape[1]


def count_entries(offsets: Any, rows: int, most: int, checks_order: bool) -> int:
    """C cannot see the arrays' lengths, and SciPy and PyTorch check little by default."""
    end = int(offsets[-1]) if len(offsets) == rows + 1 else -1
    if not 0 <= end <= most or (
        checks_order and (offsets[0] < 0 or (offsets[1:] < offsets[:-1]).any())
    ):
        raise BadInput(f"the matrix needs {rows + 1} row offsets that rise from 0 to {most}")
    return end


def require_no_negative(columns: Any) -> None:
    """The library would skip such an entry."""
    if len(columns) and columns.min() < 0:
        raise BadInput("the matrix has a negative index")


def require_no_vanishing_row(offsets: Any, values: Any, dtype: DType) -> None:
    """Single precision may lose an entry that is tiny beside its row, but not a whole row."""

    def is_in_row(marks: Any) -> Any:
        before = marks.cumsum(0)[offsets - 1] * (offsets > 0)
        return before[1:] > before[:-1]

    if len(values) and is_narrowed(values, dtype):
        is_normal = ~(abs(values) < float(np.finfo(dtype).tiny))
        if (is_in_row(values != 0) & ~is_in_row(is_normal)).any():
            raise BadInput(f"a row of `A` is too small for {dtype}; scale it, or widen the matrix")


def type_for(a: Any, settings: dict[str, Value]) -> DType:
    own = scalar_type(library_of(a).dtype(a))
    return SCALARS.get(str(settings.get("scalar")), own)


def imply_scalar(settings: dict[str, Value], a: Any, other: Any) -> None:
    """The type that holds both, unless the caller has named one. Local."""
    shape_of(a)
    dtype = scalar_type(*(library_of(part).dtype(part) for part in (a, other)))
    settings.setdefault("scalar", next(name for name in SCALARS if SCALARS[name] == dtype))


def imply_block_size(context: Context, size: int, settings: dict[str, Value]) -> None:
    """Unless the caller has named one, or the ranks differ."""
    if set(gather(context._comm, size)) == {size} and 1 < size <= LARGEST_BLOCK:
        settings.setdefault("block_size", size)


def stored_block_size(a: Any) -> int:
    """The side of a SciPy BSR matrix's blocks, if they are square."""
    height, width = a.blocksize if scipy.sparse.issparse(a) and a.format == "bsr" else (1, 1)
    return int(height) if height == width else 1


def block_size_of(settings: dict[str, Value]) -> int:
    return int(cast(int, settings.get("block_size", 1)))


def row_layout(context: Context, height: int, rows: Any, settings: dict[str, Value]) -> Layout:
    with agreement(context._comm):
        require_unmasked(rows, "row_indices")
        rows = viewed(rows)
        owned = None if rows is None else np.array(rows, np.int64)
        if owned is not None and (
            owned.shape != (height,) or (owned != rows).any() or np.asarray(rows).dtype == bool
        ):
            raise BadInput(f"`row_indices` must list this rank's {height} rows")
        block_size = block_size_of(settings)
    context._require_same(rows is None, "all ranks or none must give `row_indices`")
    if owned is None:
        return Layout.from_count(context._object, height, block_size)
    return Layout.from_indices(context._object, height, owned, block_size)


def index_list(context: Context, indices: Any, name: str) -> Any:
    """A copy, packed as int64, in the memory where the caller has it. Local."""
    library = library_of(indices)
    listed = library.array(indices, name)
    if listed.ndim != 1 or (len(listed) and library.dtype(listed).kind not in "iu"):
        raise BadInput(f"`{name}` must be a list of integers, not a mask, a slice or a table")
    context._follow(library)
    copy = library.zeros((len(listed),), np.dtype(np.int64))
    copy[...] = listed
    return copy


def counted(packed: Any) -> tuple[int, Array]:
    return len(packed), library_of(packed).describe(packed)


class Origin(NamedTuple):
    """What a submatrix needs to be extracted again, once either pattern has grown."""

    whole: "weakref.ref[Matrix]"
    rows: Any
    columns: Any
    growths: tuple[int, int]


class Matrix(Applied):
    """A copy of `A`: a sparse matrix of SciPy, CuPy or PyTorch, or any dense one.

    With `comm`, `A` holds this rank's rows and all columns. `row_indices` lists their global
    indices; by default they are consecutive in rank order. `shape` and all vectors are then this
    rank's share, and every call is collective. With `summed`, each rank's `A` has the whole shape
    instead, and holds what its own elements add to any rows. The rows are then dealt out evenly,
    unless `row_indices` lists them.
    """

    _object: _handles.Matrix
    _is_summed = False
    _is_by_rows = True  # as the matrix that was last given is
    _growths = 0
    _origin: Origin | None = None

    @raising_faults
    def __init__(
        self,
        A: Any,
        *,
        comm: "Comm | None" = None,
        context: Context | None = None,
        row_indices: ArrayLike | None = None,
        summed: bool = False,
        **settings: Value,
    ) -> None:
        context = context_for(comm, context, settings, A)
        imply_block_size(context, stored_block_size(A) if row_indices is None else 1, settings)
        with agreement(context._comm):
            height, dtype, text = shape_of(A)[0], type_for(A, settings), as_text(settings)
            if summed and row_indices is not None:
                height = len(np.asarray(viewed(row_indices)))
        context._require_same(bool(summed), "all ranks or none must give `summed`")
        self._is_summed = summed
        with context._lock.held():
            if summed and row_indices is None:
                rows = Layout.create(context._object, height, block_size_of(settings))
            else:
                rows = row_layout(context, height, row_indices, settings)
            self._fill(context, rows, A, dtype, text)

    def _fill(
        self,
        context: Context,
        rows: Layout,
        a: Any,
        dtype: DType,
        text: str,
        columns: Layout | None = None,
    ) -> "Matrix":
        """Unless `columns` fits, a square matrix's columns are dealt out as its rows are."""
        with agreement(context._comm):
            width = shape_of(a)[1]
        context._require_same(width, "every rank's rows must span all of the matrix's columns")
        if columns is None or columns.global_size != width:
            columns = rows if rows.global_size == width else Layout.create(context._object, width)
        self._hold(context, _handles.Matrix.create(rows, columns, dtype, text))._take(a, True)
        return self

    def _hold(self, context: Context, matrix: _handles.Matrix) -> "Matrix":
        self._adopt(context, matrix, matrix.dtype, matrix.rows, matrix.columns)
        return self

    @property
    def global_shape(self) -> tuple[int, int]:
        return self._rows.global_size, self._columns.global_size

    @property
    def row_indices(self) -> NDArray[np.int64]:
        """The global indices of this rank's rows, in their local order."""
        return self._rows.to_global(np.arange(self.shape[0]))

    @exclusive
    def update(self, A: Any) -> None:
        """Takes the values of `A`, and grows the pattern if they lie outside it.

        With `updates=True`, `A` may be the bare `data` of the matrix that was last given: a CSR
        one, or with `summed` a COO one.
        """
        self._require_idle()
        with agreement(self._comm):
            is_bare = len(getattr(viewed(A), "shape", ())) == 1 and not scipy.sparse.issparse(A)
            if is_bare and not self._object.settings["updates"]:
                raise BadInput("an array of values needs a matrix that has `updates=True`")
            if is_bare and not self._is_by_rows:
                raise BadInput(
                    "an array of values is the `data` of a CSR matrix, but the last matrix that "
                    "was given had another format; give it as `A.tocsr()`"
                )
            values = self.context._accept(A, "A", None, self.dtype) if is_bare else None
        self.context._require_same(is_bare, "all ranks or none must give a bare array of values")
        if is_bare:
            self._object.call("set_values", *counted(values))
        else:
            self._take(A, False)

    def _take(self, A: Any, is_new: bool) -> None:
        if self._is_summed:
            self._take_elements(A, is_new)
        else:
            self._take_rows(A, is_new)
            self._is_by_rows = library_of(A).is_by_rows(A)

    def _take_rows(self, A: Any, is_new: bool) -> None:
        """A new matrix has nothing to lose, so the library's own pass over it can do the checks."""
        checks_later = is_new and self._object.settings.text("symmetric") == "no"
        with agreement(self._comm):
            library = library_of(A)
            if shape_of(A) != (wanted := (self.shape[0], self.global_shape[1])):
                raise BadInput(f"the matrix has the shape {shape_of(A)}, but should be {wanted}")
            offsets, columns, values = library.compressed_rows(A)
            most = min(len(columns), len(values))
            checks_order = not checks_later or is_narrowed(values, self.dtype)
            end = count_entries(offsets, self.shape[0], most, checks_order)
            offsets, columns = (
                library.packed(each, library.dtype(each)) for each in (offsets, columns[:end])
            )
            if not checks_later:
                require_no_negative(columns)
            packed = self.context._accept(values[:end], "A", None, self.dtype)
            require_no_vanishing_row(offsets, values, self.dtype)
            arrays = list(map(library.describe, (offsets, columns, packed)))
            if checks_later:
                self._object.insert_rows(*arrays)
        if checks_later:
            self._object.assemble()
            with agreement(self._comm):
                if int(self._object.report.text("local_entries")) != end:
                    require_no_negative(columns)
            return

        def insert(matrix: _handles.Matrix) -> None:
            matrix.insert_rows(*arrays)

        def insert_nonzeros(matrix: _handles.Matrix) -> None:
            kept = library.module.where(packed != 0, columns, -1)
            matrix.insert_rows(arrays[0], library.describe(kept), arrays[2])

        # Formats pad with zeros, which may be all that lies outside the pattern. But a bare array
        # may give any stored entry a value.
        skips_zeros = not self._object.settings["updates"]
        self._assemble(is_new, insert, *[insert_nonzeros] * skips_zeros)

    def _take_elements(self, A: Any, is_new: bool) -> None:
        with agreement(self._comm):
            library = library_of(A)
            if shape_of(A) != self.global_shape:
                raise BadInput(
                    f"the matrix has the shape {shape_of(A)}, but should be {self.global_shape}"
                )
            require_unmasked(A, "A")
            *indices, values = library.triplets(A)
            rows, columns = (library.packed(each, library.dtype(each)) for each in indices)
            if not len(rows) == len(columns) == len(values):
                raise BadInput("the matrix needs as many rows and columns as values")
            for each in rows, columns:
                require_no_negative(each)
            arrays = rows, columns, self.context._accept(values, "A", None, self.dtype)
        described = list(map(library.describe, arrays))
        self._assemble(is_new, lambda matrix: matrix.insert_triplets(len(rows), *described))

    def _assemble(self, is_new: bool, insert: Insertion, *alternatives: Insertion) -> None:
        if is_new:
            assemble(self._object, insert)
        elif not any(fits(self._object, each) for each in (insert, *alternatives)):
            self._replace(grown(self._object, as_text(self.settings), insert))

    def _replace(self, matrix: _handles.Matrix) -> None:
        """Whatever was made from this matrix follows at its next use."""
        copy_constraints(self._object, matrix)
        self._hold(self.context, matrix)
        self._growths += 1

    @exclusive
    def submatrix(
        self, rows: ArrayLike, columns: ArrayLike | None = None, **settings: Value
    ) -> "Matrix":
        """A copy of `A[rows][:, columns]` in the same context. `columns` defaults to `rows`.

        Each rank lists the global indices, of any rank, that become its own rows and columns. The
        result numbers them in rank order. Rows may repeat, and columns may not.
        """
        with agreement(self._comm):
            text = as_text(settings)
            rows = index_list(self.context, rows, "rows")
            columns = rows if columns is None else index_list(self.context, columns, "columns")
        submatrix = Matrix.__new__(Matrix)._hold(self.context, self._extract(rows, columns, text))
        submatrix._origin = Origin(weakref.ref(self), rows, columns, (self._growths, 0))
        return submatrix

    def _extract(self, rows: Any, columns: Any, text: str) -> _handles.Matrix:
        lists = *counted(rows), *counted(columns)
        return _handles.Matrix(self._object.call("create_submatrix", *lists, text))

    @exclusive
    def refresh_submatrix(self, submatrix: "Matrix") -> None:
        """Gives one of this matrix's submatrices the current values, within the backend."""
        with agreement(self._comm):
            if not isinstance(submatrix, Matrix):
                raise BadInput(f"`submatrix` must be a Matrix, not {type(submatrix).__name__}")
            submatrix._require_idle()
        origin, growths = submatrix._origin, (self._growths, submatrix._growths)
        if origin and origin.whole() is self and origin.growths != growths:
            text = as_text(submatrix.settings)
            submatrix._replace(self._extract(origin.rows, origin.columns, text))
            submatrix._origin = origin._replace(growths=(self._growths, submatrix._growths))
        else:
            self._object.call("refresh_submatrix", submatrix._object)

    def _multiply(self, x: Any, transpose: Transpose) -> Any:
        source, target = (self._rows, self._columns) if transpose else (self._columns, self._rows)
        with agreement(self._comm):
            x = self.context._accept(x, "x", source.local_size, self.dtype)
            y = library_of(x).zeros((target.local_size, *x.shape[1:]), self.dtype)
        vectors = self.context._vector(source, x), self.context._vector(target, y)
        self._object.multiply(*vectors, transpose=transpose)
        return self.context._deliver(vectors[1], y)

    def _apply(self, x: Any) -> Any:
        return self._multiply(x, Transpose.NO)

    def _rmatmat(self, x: Any) -> Any:
        return self._by_parts(lambda part: self._multiply(part, Transpose.CONJUGATE), x)

    rmatvec = rmatmat = _rmatvec = _rmatmat

    @exclusive
    def inspect(self) -> dict[str, Any]:
        """Examines the values. Returns the report, with its keys on symmetry and the diagonal."""
        self._object.inspect()
        return self.report

    @exclusive
    def to_scipy(self) -> Any:
        """This rank's rows, as a `scipy.sparse.csr_array`."""
        offsets, columns, values = self._object.get_rows()
        shape = self.shape[0], self.global_shape[1]
        return scipy.sparse.csr_array((values, columns, offsets), shape)

    @exclusive
    def write(self, path: Path) -> None:
        """As Matrix Market (.mtx) or PETSc binary (.petsc), either with .gz."""
        self._object.write(path)

    @exclusive
    def read_vector(self, path: Path) -> NDArray[Any]:
        """This rank's rows of a right-hand side, which may have several columns."""
        return to_numpy(Vector.read(self._rows, self.dtype, path))

    @exclusive
    def write_vector(self, path: Path, x: Any) -> None:
        """Writes a vector of the unknowns, in the order of their global indices."""
        self._input(x, "x", self._columns).write(path)


def to_numpy(vector: Vector) -> NDArray[Any]:
    values = vector.get_values()
    return values[:, 0] if vector.columns == 1 else values


@raising_faults
def _read(
    path: Path, comm: "Comm | None", given: Context | None, settings: dict[str, Value], rhs: bool
) -> tuple[Matrix, NDArray[Any] | None]:
    context = context_for(comm, given, settings, None)
    with agreement(context._comm):
        inputs = context, os.fspath(path), as_text(settings)
    with context._lock.held():
        a, b = call("matrix_read_system", *inputs) if rhs else (call("matrix_read", *inputs), None)
        return Matrix.__new__(Matrix)._hold(context, _handles.Matrix(a)), b and to_numpy(Vector(b))


def read(
    path: Path, *, comm: "Comm | None" = None, context: Context | None = None, **settings: Value
) -> Matrix:
    """Reads a Matrix Market, Boeing, PETSc, hypre or AmgX file, or triplets, gzipped or not."""
    return _read(path, comm, context, settings, rhs=False)[0]


def read_system(
    path: Path, *, comm: "Comm | None" = None, context: Context | None = None, **settings: Value
) -> tuple[Matrix, NDArray[Any] | None]:
    """As `read`, with the right-hand sides that the file holds, if any."""
    return _read(path, comm, context, settings, rhs=True)
