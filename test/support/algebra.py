"""Arithmetic on assembled matrices, as in spargo/algebra.h. Every call is collective."""

from enum import IntEnum

from spargo._handles import Matrix, Transpose, Vector, require_size
from spargo._library import Data, call

LOWEST, HIGHEST = -(2**63), 2**63 - 1


class MatrixNorm(IntEnum):
    MAXIMUM = 0
    ONE = 1
    INFINITY = 2
    FROBENIUS = 3


def diagonal(a: Matrix) -> Vector:
    result = Vector.create(a.rows, a.dtype)
    a.call("get_diagonal", result)
    return result


def row_sums(a: Matrix, magnitudes: bool = False) -> Vector:
    result = Vector.create(a.rows, a.dtype)
    a.call("sum_rows", magnitudes, result)
    return result


def column_sums(a: Matrix, magnitudes: bool = False) -> Vector:
    result = Vector.create(a.columns, a.dtype)
    a.call("sum_columns", magnitudes, result)
    return result


def norm(a: Matrix, kind: MatrixNorm = MatrixNorm.FROBENIUS) -> float:
    return float(a.call("norm", kind))


def scale(a: Matrix, alpha: complex) -> None:
    a.call("scale", alpha)


def scale_by_vectors(a: Matrix, left: Vector | None, right: Vector | None) -> None:
    a.call("scale_by_vectors", left, right)


def shift(a: Matrix, alpha: complex) -> None:
    a.call("shift", alpha)


def refresh_product(a: Matrix, b: Matrix, c: Matrix) -> None:
    a.call("refresh_product", b, c)


def add(a: Matrix, b: Matrix, alpha: complex = 1, beta: complex = 1, settings: str = "") -> Matrix:
    return Matrix(call("matrix_create_sum", alpha, a, beta, b, settings))


def transpose(a: Matrix, kind: Transpose = Transpose.PLAIN, settings: str = "") -> Matrix:
    return Matrix(a.call("create_transpose", kind, settings))


def product(a: Matrix, b: Matrix, settings: str = "") -> Matrix:
    return Matrix(a.call("create_product", b, settings))


def galerkin(a: Matrix, p: Matrix, kind: Transpose = Transpose.PLAIN, settings: str = "") -> Matrix:
    return Matrix(a.call("create_galerkin", p, kind, settings))


def band(a: Matrix, lowest: int = LOWEST, highest: int = HIGHEST, settings: str = "") -> Matrix:
    return Matrix(a.call("create_band", lowest, highest, settings))


def without_zeros(a: Matrix, tolerance: float = 0, settings: str = "") -> Matrix:
    return Matrix(a.call("create_without_zeros", tolerance, settings))


def rows(a: Matrix, count: int, indices: Data, settings: str = "") -> Matrix:
    return Matrix(a.call("create_row_selection", count, require_size(indices, count), settings))
