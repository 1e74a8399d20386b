"""One class for each handle of the C API. Arrays are NumPy's, or `Array`s of device memory."""

import contextlib
import itertools
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import BadInput, Error
from ._faults import FAULTS
from ._library import TYPES, Array, Data, call, callback_type, type_number
from ._locks import LOCK
from ._reports import Report

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Indices = NDArray[np.int64]
Path = str | os.PathLike[str]


class Transpose(IntEnum):
    NO = 0
    PLAIN = 1
    CONJUGATE = 2


class Norm(IntEnum):
    MAXIMUM = 0
    ONE = 1
    TWO = 2


def require_size(data: Data, size: int) -> Data:
    """C cannot see an array's length."""
    if isinstance(data, np.ndarray) and data.size != size:
        raise BadInput(f"the array has {data.size} entries, and the call needs {size}")
    return data


class Object:
    """Destroys its handle when it is dropped, unless the handle is `lender`'s."""

    kind: str

    def __init__(self, handle: int, *needs: object, lender: "Object | None" = None) -> None:
        self.address: int | None = handle
        self.needs = list(needs)  # Python memory that the C object points into
        self.lender, self.lock, self.process = lender, LOCK.get(), os.getpid()

    @property
    def handle(self) -> int | None:
        return self.address if not self.lender or self.lender.handle else None

    def call(self, verb: str, *inputs: Any) -> Any:
        return call(f"{self.kind}_{verb}", self, *inputs)

    def destroy(self) -> None:
        if not self.lender:
            self.call("destroy")
            self.address = None

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # At the exit this module's names may be gone. A forked child has no CUDA or MPI to call.
        if is_finalizing() or self.process != os.getpid():
            return
        try:
            with self.lock:
                self.destroy()
        except Error:
            raise
        except BaseException as fault:  # a signal handler's, which Python would drop here
            FAULTS.of_signals.append(fault)
            raise

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self.kind} of Spargo's cannot be copied or pickled")


class Configurable(Object):
    def configure(self, settings: str) -> None:
        self.call("configure", settings)

    @property
    def report(self) -> Report:
        return Report(self, f"{self.kind}_report")

    @property
    def settings(self) -> Report:
        return Report(self, f"{self.kind}_settings")

    def reports(self, verb: str) -> list[dict[str, Any]]:
        """Copies of all that a call gives by number."""
        numbers = itertools.takewhile(partial(self.call, verb), itertools.count())
        return [dict(Report(self, f"{self.kind}_{verb}", number)) for number in numbers]


class Context(Configurable):
    kind = "context"

    @classmethod
    def create(cls, communicator: "Comm | None" = None, settings: str = "") -> "Context":
        """With no communicator the context is serial, and MPI is not started."""
        if communicator is None:
            return cls(call("context_create_serial", settings))
        return cls(call("context_create_from_fortran", communicator.py2f(), settings))

    def synchronize(self) -> None:
        self.call("synchronize")

    def reset_peak(self) -> None:
        self.call("reset_peak")


class Stream(Object):
    kind = "stream"


class Layout(Object):
    kind = "layout"

    def __init__(self, handle: int, lender: Object | None = None) -> None:
        super().__init__(handle, lender=lender)
        self.local_size: int
        self.global_size: int
        self.block_size: int
        self.local_size, self.global_size, self.block_size = self.call("get_sizes")

    @classmethod
    def create(cls, context: Context, global_size: int, block_size: int = 1) -> "Layout":
        return cls(call("layout_create", context, global_size, block_size))

    @classmethod
    def from_count(cls, context: Context, local_size: int, block_size: int = 1) -> "Layout":
        return cls(call("layout_create_from_count", context, local_size, block_size))

    @classmethod
    def from_indices(
        cls, context: Context, count: int, indices: Data, block_size: int = 1
    ) -> "Layout":
        owned = require_size(indices, count)
        return cls(call("layout_create_from_indices", context, count, owned, block_size))

    @property
    def range(self) -> range:
        return range(*self.call("get_range"))

    def translate(self, verb: str, indices: ArrayLike, *dtypes: DTypeLike) -> list[Indices]:
        given = np.ascontiguousarray(indices, np.int64)
        outputs = [np.empty(given.size, dtype) for dtype in dtypes]
        self.call(verb, given.size, given, *outputs)
        return outputs

    def to_global(self, indices: ArrayLike) -> Indices:
        return self.translate("to_global", indices, np.int64)[0]

    def to_local(self, indices: ArrayLike) -> Indices:
        return self.translate("to_local", indices, np.int64)[0]

    def find_owners(self, indices: ArrayLike) -> list[Indices]:
        """The ranks, and the local indices there."""
        return self.translate("find_owners", indices, np.intc, np.int64)


class Vector(Object):
    kind = "vector"

    def __init__(self, handle: int, *needs: object) -> None:
        super().__init__(handle, *needs)
        _, number, columns = self.call("get_shape")
        self.dtype = TYPES[number]
        self.columns: int = columns
        self.shape = (self.layout.local_size, self.columns)

    @classmethod
    def create(cls, layout: Layout, dtype: DTypeLike, columns: int = 1) -> "Vector":
        return cls(call("vector_create", layout, type_number(dtype), columns))

    @classmethod
    def wrap(cls, layout: Layout, array: Data, columns: int = 1, stride: int = 0) -> "Vector":
        return cls(call("vector_wrap", layout, array, columns, stride), array)

    @classmethod
    def read(cls, layout: Layout, dtype: DTypeLike, path: Path) -> "Vector":
        return cls(call("vector_read", layout, type_number(dtype), path))

    def write(self, path: Path) -> None:
        self.call("write", path)

    def copy(self) -> "Vector":
        copy = Vector.create(self.layout, self.dtype, self.columns)
        copy.copy_from(self)
        return copy

    @property
    def layout(self) -> Layout:
        return Layout(self.call("get_shape")[0], lender=self)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[tuple[Array, int]]:
        """The memory, and the stride between columns."""
        array, stride = self.call("borrow")
        try:
            yield array, stride
        finally:
            self.call("give_back")

    def set_values(self, values: Data) -> None:
        self.call("set_values", require_size(values, self.shape[0] * self.columns))

    def get_values(self, dtype: DTypeLike | None = None) -> NDArray[Any]:
        values = np.empty(self.shape, dtype or self.dtype, order="F")
        self.call("get_values", values)
        return values

    def scatter(self, count: int, indices: Data, values: Data) -> None:
        given = require_size(values, count * self.columns)
        self.call("scatter", count, require_size(indices, count), given)

    def gather(self, count: int, indices: Data) -> NDArray[Any]:
        values = np.empty((count, self.columns), self.dtype, order="F")
        self.call("gather", count, require_size(indices, count), values)
        return values

    def fill(self, value: complex) -> None:
        self.call("fill", value)

    def scale(self, alpha: complex) -> None:
        self.call("scale", alpha)

    def copy_from(self, x: "Vector") -> None:
        call("vector_copy", x, self)

    def axpby(self, alpha: complex, x: "Vector", beta: complex) -> None:
        """self = alpha x + beta self"""
        call("vector_axpby", alpha, x, beta, self)

    def multiply(self, x: "Vector", y: "Vector") -> None:
        """self[i] = x[i] y[i]"""
        call("vector_multiply", x, y, self)

    def divide(self, x: "Vector", y: "Vector") -> None:
        """self[i] = x[i] / y[i]"""
        call("vector_divide", x, y, self)

    def invert(self, x: "Vector") -> None:
        """self[i] = 1 / x[i]"""
        call("vector_invert", x, self)

    def absolute(self, x: "Vector") -> None:
        """self[i] = |x[i]|"""
        call("vector_absolute", x, self)

    def reduce(self, verb: str, dtype: DTypeLike, *inputs: Any) -> NDArray[Any]:
        results = np.empty(self.columns, dtype)
        self.call(verb, *inputs, results)
        return results

    def dot(self, y: "Vector") -> NDArray[np.complex128]:
        return self.reduce("dot", np.complex128, y)

    def norm(self, norm: Norm = Norm.TWO) -> NDArray[np.float64]:
        return self.reduce("norm", np.float64, norm)

    def sum(self) -> NDArray[np.complex128]:
        return self.reduce("sum", np.complex128)

    def minimum(self) -> NDArray[np.float64]:
        return self.reduce("minimum", np.float64)

    def maximum(self) -> NDArray[np.float64]:
        return self.reduce("maximum", np.float64)


def asks_to_stop(result: object) -> bool:
    """Only True does, since a callback may end in any call, such as a file's `write`."""
    return isinstance(result, bool | np.bool_) and bool(result)


def guarded(kind: str, function: Callable[..., object]) -> Any:
    """A C callback that drops `user`, and is nonzero if the function raises or returns True."""

    def callback(_: None, *arguments: object) -> int:
        try:
            result = function(*arguments)
        except Exception:
            traceback.print_exc()
            return 1
        return int(asks_to_stop(result))

    return callback_type(kind)(callback)


class Operator(Object):
    kind = "operator"

    @classmethod
    def create(
        cls,
        rows: Layout,
        columns: Layout,
        dtype: DTypeLike,
        apply: Callable[[int, int, int | None], object],
    ) -> "Operator":
        """`apply` gets the addresses of x and y and the stream. If it raises, the call fails."""
        callback = guarded("apply_function", apply)
        handle = call("operator_create", rows, columns, type_number(dtype), callback, None)
        return cls(handle, callback)

    def set_adjoint(self, apply: Callable[[int, int, int | None], object]) -> None:
        callback = guarded("apply_function", apply)
        self.call("set_adjoint", callback)
        self.needs[1:] = [callback]

    def apply(self, x: Vector, y: Vector) -> None:
        self.call("apply", x, y)


class Applicable(Configurable):
    @property
    def operator(self) -> Operator:
        return Operator(self.call("operator"), lender=self)


class Matrix(Applicable):
    kind = "matrix"

    @classmethod
    def create(
        cls, rows: Layout, columns: Layout, dtype: DTypeLike, settings: str = ""
    ) -> "Matrix":
        return cls(call("matrix_create", rows, columns, type_number(dtype), settings))

    @classmethod
    def read(cls, context: Context, path: Path, settings: str = "") -> "Matrix":
        return cls(call("matrix_read", context, path, settings))

    def write(self, path: Path) -> None:
        self.call("write", path)

    @property
    def rows(self) -> Layout:
        return Layout(self.call("get_shape")[0], lender=self)

    @property
    def columns(self) -> Layout:
        return Layout(self.call("get_shape")[1], lender=self)

    @property
    def dtype(self) -> np.dtype[Any]:
        return TYPES[int(self.call("get_shape")[2])]

    def insert_triplets(self, count: int, rows: Data, columns: Data, values: Data) -> None:
        arrays = (require_size(array, count) for array in (rows, columns, values))
        self.call("insert_triplets", count, *arrays)

    def insert_rows(self, offsets: Data, columns: Data, values: Data) -> None:
        self.call("insert_rows", require_size(offsets, self.rows.local_size + 1), columns, values)

    def assemble(self) -> None:
        self.call("assemble")

    def inspect(self) -> None:
        self.call("inspect")

    def get_rows(self) -> tuple[Indices, Indices, NDArray[Any]]:
        """This rank's offsets, global columns and values."""
        offsets = np.empty(self.rows.local_size + 1, np.int64)
        columns = np.empty(self.report["local_entries"], np.int64)
        values = np.empty(columns.size, self.dtype)
        self.call("get_rows", offsets, columns, values)
        return offsets, columns, values

    def create_vectors(self) -> tuple[Vector, Vector]:
        x, b = self.call("create_vectors")
        return Vector(x), Vector(b)

    def multiply(
        self,
        x: Vector,
        y: Vector,
        alpha: complex = 1,
        beta: complex = 0,
        transpose: Transpose = Transpose.NO,
    ) -> None:
        self.call("multiply", transpose, alpha, x, beta, y)


class Solver(Applicable):
    kind = "solver"

    @classmethod
    def create(cls, operator: Operator, settings: str = "") -> "Solver":
        return cls(call("solver_create", operator, settings), operator)

    def set_preconditioner_matrix(self, matrix: Matrix | None) -> None:
        self.call("set_preconditioner_matrix", matrix)

    def set_preconditioner(self, preconditioner: Operator | None) -> None:
        self.call("set_preconditioner", preconditioner)
        self.needs[1:] = [preconditioner]

    def set_null_space(self, right: Vector | None, left: Vector | None = None) -> None:
        self.call("set_null_space", right, left)

    def set_near_null_space(self, vectors: Vector | None) -> None:
        self.call("set_near_null_space", vectors)

    def set_coordinates(self, coordinates: Vector | None) -> None:
        self.call("set_coordinates", coordinates)

    def set_fields(self, fields: Vector | None) -> None:
        self.call("set_fields", fields)

    def set_gradient(self, gradient: Matrix | None) -> None:
        self.call("set_gradient", gradient)

    @property
    def preconditioner(self) -> Operator:
        return Operator(self.call("preconditioner"), lender=self)

    def part_report(self, index: int) -> Report:
        return Report(self, "solver_part_report", index)

    def level_report(self, level: int) -> Report:
        return Report(self, "solver_level_report", level)

    def set_monitor(self, monitor: Callable[[int, int, float], object] | None) -> None:
        """`monitor` gets the column, the iteration and the residual. True interrupts the solve."""
        self.monitor = monitor and guarded("monitor_function", monitor)
        self.call("set_monitor", self.monitor, None)

    def column_report(self, column: int) -> Report:
        return Report(self, "solver_column_report", column)

    def set_up(self) -> None:
        self.call("set_up")

    def solve(self, b: Vector, x: Vector) -> None:
        self.call("solve", b, x)
