"""Writes and reads PETSc and Harwell-Boeing files independently of the library."""

import csv

import numpy as np
import scipy.sparse as sp

MATRIX_ID, VECTOR_ID = 1211216, 1211214


def index_of(matrices):
    """The rows of INDEX.tsv."""
    with (matrices / "INDEX.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def petsc_bytes(item, integer=">i4", real=">f8"):
    """A sparse matrix, a dense one or a vector."""
    if sp.issparse(item):
        item = item.tocsr()
        integers = [MATRIX_ID, *item.shape, item.nnz, *np.diff(item.indptr), *item.indices]
        values = item.data
    else:
        integers = [VECTOR_ID, len(item)] if item.ndim == 1 else [MATRIX_ID, *item.shape, -1]
        values = item.ravel()
    return np.array(integers, integer).tobytes() + values.view(float).astype(real).tobytes()


def from_petsc(data):
    """A sparse matrix with 32-bit indices and real or complex doubles."""
    kind, rows, columns, entries = np.frombuffer(data, ">i4", 4).tolist()
    assert kind == MATRIX_ID
    integers = np.frombuffer(data, ">i4", rows + entries, 16).astype(np.int64)
    values = np.frombuffer(data, ">f8", offset=16 + 4 * (rows + entries)).astype(float)
    if len(values) != entries:
        values = values.view(complex)
    offsets = np.concatenate([[0], np.cumsum(integers[:rows])])
    return sp.csr_array((values, integers[rows:], offsets), (rows, columns))


def cards(numbers, per_line, form):
    words = [form % number for number in numbers]
    return ["".join(words[i : i + per_line]) for i in range(0, len(words), per_line)]


def value_cards(values):
    """In (3D23.16), where a negative number touches the one before."""
    return [
        line.replace("E", "D") for line in cards(np.ravel(values, "F").view(float), 3, "%23.16E")
    ]


def sparse_cards(matrix):
    matrix = sp.csc_array(matrix)
    pattern = cards(matrix.indptr + 1, 7, "%3d"), cards(matrix.indices + 1, 9, "%2d")
    return (*pattern, value_cards(matrix.data))


def boeing_text(matrix, code, rhs=None):
    """Harwell-Boeing, with dense or sparse right-hand sides."""
    parts = [*sparse_cards(matrix), []]
    if code[0] in "Pp":
        parts[2] = []
    rhs_header = []
    if rhs is not None:
        sparse = sp.issparse(rhs)
        parts[3] = (
            [line for part in sparse_cards(rhs) for line in part] if sparse else value_cards(rhs)
        )
        rhs_header = [f"{'M' if sparse else 'F':14}{rhs.shape[1]:14}{rhs.nnz if sparse else 0:14}"]
    lengths = [len(part) for part in parts]
    header = [
        f"{'A title':72}KEY",
        *cards([sum(lengths), *lengths], 5, "%14d"),
        f"{code:14}{matrix.shape[0]:14}{matrix.shape[1]:14}{matrix.nnz:14}{0:14}",
        f"{'(7I3)':16}{'(9I2)':16}{'(1P,3D23.16)':20}{'(3D23.16)':20}",
    ]
    return "\n".join(header + rhs_header + [line for part in parts for line in part]) + "\n"


def supplement_text(rhs):
    """Rutherford-Boeing's separate file of real right-hand sides."""
    if sp.issparse(rhs):
        code, entries, formats = "s", rhs.nnz, f"{'(7I3)':20}{'(9I2)':20}(3D23.16)"
        lines = [line for part in sparse_cards(rhs) for line in part]
    else:
        code, entries, formats, lines = "d", rhs.size, "(3D23.16)", value_cards(rhs)
    sizes = f"rhsr{code} {'case 1':8} r{rhs.shape[0]:14}{rhs.shape[1]:14}{entries:14}"
    return "\n".join(["A title", sizes, formats, *lines]) + "\n"
