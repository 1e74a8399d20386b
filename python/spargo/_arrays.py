"""NumPy's, CuPy's and PyTorch's arrays and sparse matrices behind one interface.

Any other array with DLPack is seen as NumPy's or CuPy's. Only that imports CuPy: a caller who has
CuPy's or PyTorch's own arrays has imported them.
"""

import importlib
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse

from ._errors import BadInput, Unsupported
from ._library import Array, Space, type_number

DType = np.dtype[Any]
DLPACK_CUDA, DLPACK_CUDA_MANAGED = 2, 13


class NumPy:
    module: Any = np
    sparse: Any = scipy.sparse
    device: int | None = None  # the GPU that holds the arrays

    def stream(self) -> tuple[int, object]:
        """The current cudaStream_t on that GPU, and what keeps it alive."""
        raise NotImplementedError

    def array(self, values: Any, name: str) -> Any:
        require_unmasked(values, name)
        if self.sparse.issparse(values):
            raise BadInput(f"`{name}` must be dense; give its `toarray()`")
        return self.module.asarray(viewed(values))

    def on_host(self, values: Any) -> Any:
        """As NumPy's."""
        return values

    def dtype(self, values: Any) -> DType:
        values = viewed(values)
        dtype: DType = np.dtype((values if hasattr(values, "dtype") else np.asarray(values)).dtype)
        return dtype

    def packed(self, values: Any, dtype: DType) -> Any:
        """Column after column with no gaps. It is a copy only where it must be."""
        return np.require(values, dtype, ["F_CONTIGUOUS", "ALIGNED"])

    def zeros(self, shape: tuple[int, ...], dtype: DType) -> Any:
        return self.module.zeros(shape, dtype, order="F")

    def empty(self, shape: tuple[int, ...], dtype: DType) -> Any:
        return np.empty(shape, dtype, order="F") if self.module is np else self.zeros(shape, dtype)

    def address(self, values: Any) -> int:
        return int(values.ctypes.data)

    def compressed_rows(self, matrix: Any) -> list[Any]:
        """CSR's offsets, columns and values, with the zeros that a sparse matrix stores."""
        if not self.sparse.issparse(matrix):
            dense = self.array(matrix, "A")
            matrix = dense.astype(scalar_type(self.dtype(dense)), copy=False)
        elif matrix.format == "coo" and matrix.dtype.kind in "iu":  # duplicates could overflow
            entries = matrix.data.astype(float), (matrix.row, matrix.col)
            matrix = self.sparse.coo_matrix(entries, matrix.shape)
        elif matrix.format == "dia":
            # The conversion drops zeros, so it is given the entries' places, counted from 1.
            data = matrix.data
            places = self.module.arange(1, data.size + 1, dtype=float).reshape(data.shape)
            rows = self.sparse.dia_matrix((places, matrix.offsets), shape=matrix.shape).tocsr()
            return [rows.indptr, rows.indices, data.ravel()[rows.data.astype(np.int64) - 1]]
        rows = self.sparse.csr_matrix(matrix)
        return [rows.indptr, rows.indices, rows.data]

    def is_by_rows(self, matrix: Any) -> bool:
        """Whether `compressed_rows` keeps the order of its values."""
        return not self.sparse.issparse(matrix) or matrix.format == "csr"

    def triplets(self, matrix: Any) -> list[Any]:
        """Rows, columns and values. Those of a COO matrix keep their order and their repeats."""
        entries = self.sparse.coo_matrix(viewed(matrix))
        return [entries.row, entries.col, entries.data]

    def describe(self, values: Any) -> Array:
        space = Space.HOST if self.device is None else Space.DEVICE
        return Array(self.address(values), type_number(self.dtype(values)), space)


class CuPy(NumPy):
    def __init__(self, example: Any) -> None:
        self.module = sys.modules["cupy"]
        self.sparse = importlib.import_module("cupyx.scipy.sparse")
        self.device = self.module.cuda.runtime.getDevice()  # for an operator, which has no array
        if isinstance(example, self.module.ndarray) or self.sparse.issparse(example):
            self.device = example.data.device.id

    def stream(self) -> tuple[int, object]:
        stream = self.module.cuda.get_current_stream(self.device)
        return stream.ptr, stream

    def on_host(self, values: Any) -> Any:
        return values.get()

    def packed(self, values: Any, dtype: DType) -> Any:
        with self.module.cuda.Device(self.device):
            return self.module.asarray(values, dtype, order="F")

    def zeros(self, shape: tuple[int, ...], dtype: DType) -> Any:
        with self.module.cuda.Device(self.device):
            return super().zeros(shape, dtype)

    def address(self, values: Any) -> int:
        return int(values.data.ptr)


class PyTorch(NumPy):
    def __init__(self, example: Any) -> None:
        self.module, self.place = sys.modules["torch"], example.device
        if self.place.type not in ("cpu", "cuda"):
            raise BadInput(f"Spargo takes tensors on cpu or cuda, not {self.place}")
        self.device = self.place.index if self.place.type == "cuda" else None

    def stream(self) -> tuple[int, object]:
        stream = self.module.cuda.current_stream(self.place)
        return stream.cuda_stream, stream

    def array(self, values: Any, name: str) -> Any:
        require_unmasked(values, name)
        if isinstance(values, list | tuple):
            values = np.asarray(values)  # PyTorch would round them to single precision
        return self.module.as_tensor(viewed(values), device=self.place).detach()

    def on_host(self, values: Any) -> Any:
        return values.cpu().numpy()

    def dtype(self, values: Any) -> DType:
        return np.dtype(str(values.dtype).removeprefix("torch.").replace("bfloat", "float"))

    def packed(self, values: Any, dtype: DType) -> Any:
        resolved = values.detach().resolve_conj().resolve_neg()
        return resolved.to(getattr(self.module, dtype.name)).t().contiguous().t()

    def zeros(self, shape: tuple[int, ...], dtype: DType) -> Any:
        kind = getattr(self.module, dtype.name)
        return self.module.zeros(shape[::-1], dtype=kind, device=self.place).t()

    def address(self, values: Any) -> int:
        return int(values.data_ptr())

    def compressed_rows(self, matrix: Any) -> list[Any]:
        require_unmasked(matrix, "A")
        rows = matrix.detach()
        if rows.layout != self.module.sparse_csr:
            rows = rows.to_sparse_coo().coalesce().to_sparse_csr()
        if rows.values().ndim != 1:
            raise BadInput("a sparse tensor must have two sparse dimensions and no dense one")
        return [rows.crow_indices(), rows.col_indices(), rows.values()]

    def is_by_rows(self, matrix: Any) -> bool:
        return matrix.layout in (self.module.strided, self.module.sparse_csr)

    def triplets(self, matrix: Any) -> list[Any]:
        entries = matrix.detach().to_sparse_coo()
        return [*entries._indices(), entries._values()]


def require_unmasked(values: Any, name: str) -> None:
    """A conversion would drop the mask, and keep whatever lies under it."""
    if hasattr(type(values), "get_mask"):
        raise BadInput(f"`{name}` is a masked tensor; fill it with `to_tensor`")
    if np.ma.is_masked(values):
        raise BadInput(f"`{name}` has masked entries; give them values with `filled`")
    if isinstance(values, list | tuple):
        for item in values:
            if not isinstance(item, float | int):
                require_unmasked(item, name)


def require_columns(values: Any, name: str, rows: int | None) -> None:
    shape = tuple(values.shape)
    if len(shape) not in (1, 2) or rows not in (None, shape[0]) or shape[1:] == (0,):
        raise BadInput(f"`{name}` has the shape {shape}, but should be ({rows},) or ({rows}, k)")


def is_narrowed(values: Any, dtype: DType) -> bool:
    """Whether double precision is rounded to single."""
    return dtype.char in "fF" and library_of(values).dtype(values).char in "dD"


def require_no_overflow(values: Any, name: str, dtype: DType) -> None:
    if is_narrowed(values, dtype):
        sizes = abs(values)
        if ((sizes > float(np.finfo(dtype).max)) & (sizes < np.inf)).any():
            raise BadInput(f"`{name}` is too large for {dtype}; scale it, or widen the matrix")


@lru_cache
def packages_of(kind: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in kind.__mro__)


def is_foreign(values: Any) -> bool:
    return hasattr(values, "__dlpack__") and not packages_of(values.__class__) & {
        "numpy",
        "cupy",
        "torch",
    }


def viewed(values: Any) -> Any:
    """Another library's array as NumPy's or CuPy's, over the same memory. All else is unchanged."""
    if not is_foreign(values):
        return values
    name = type(values).__name__
    try:
        is_on_gpu = values.__dlpack_device__()[0] in (DLPACK_CUDA, DLPACK_CUDA_MANAGED)
        return importlib.import_module("cupy" if is_on_gpu else "numpy").from_dlpack(values)
    except ImportError as error:
        raise Unsupported(f"this {name} is on a GPU, where Spargo needs CuPy to take it") from error
    except (AttributeError, BufferError, RuntimeError) as error:
        raise BadInput(f"cannot take this {name} through DLPack: {error}") from error


def converter_to(example: Any) -> Callable[[Any], Any]:
    """Gives a result to the library of a foreign array, if that follows the array API standard."""
    if not (is_foreign(example) and hasattr(example, "__array_namespace__")):
        return lambda result: result
    namespace: Any = example.__array_namespace__()
    return lambda result: namespace.from_dlpack(result)


def library_of(values: Any) -> NumPy:
    values = viewed(values)
    packages = packages_of(values.__class__)
    if "torch" in packages:
        return PyTorch(values)
    return CuPy(values) if packages & {"cupy", "cupyx"} else NumPy()


def scalar_type(*dtypes: DType) -> DType:
    """The narrowest of the four that holds them all. Integers count as double precision."""
    for dtype in dtypes:
        if not np.can_cast(dtype, np.complex128):
            raise BadInput(f"Spargo takes numbers of single or double precision, not {dtype}")
    return np.result_type(np.float32, *(each if each.kind in "fc" else float for each in dtypes))
