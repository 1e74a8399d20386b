"""Writes and reads the files of other programs independently of the library."""

import csv
import io
import itertools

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


def triplet_lines(matrix, base=1, form="{} {} {!r}", between_parts=" "):
    """`form` takes the row, the column and the value's real part."""
    matrix = sp.coo_array(matrix)
    return [
        form.format(i + base, j + base, value.real)
        + (f"{between_parts}{value.imag!r}" if isinstance(value, complex) else "")
        for i, j, value in zip(*(x.tolist() for x in (*matrix.coords, matrix.data)), strict=True)
    ]


def hypre_texts(item, bounds, base=0):
    """A file for each rank, whose rows lie between two of `bounds`."""
    texts = []
    for first, end in itertools.pairwise(bounds):
        header = f"{first + base} {end - 1 + base}"
        if sp.issparse(item):
            left, right = (row * item.shape[1] // item.shape[0] + base for row in (first, end))
            header += f" {left} {right - 1}"
            lines = triplet_lines(item.tocsr(), base, between_parts=" , ")
            lines = lines[item.tocsr().indptr[first] : item.tocsr().indptr[end]]
        else:
            lines = [f"{row + base} {item[row]:.16e}" for row in range(first, end)]
        texts.append("\n".join([header, *lines]) + "\n")
    return texts


def amgx_text(matrix, words, *vectors, block=1, lengths=True, symmetry="general"):
    """`words` follow %%AMGX, and are obeyed."""
    whole, trailer = matrix.toarray(), []
    field = "complex" if np.iscomplexobj(whole) else "real"

    def line_of(values):
        return " ".join(map(repr, np.ravel(values).view(float).tolist()))

    for start in range(0, len(whole), block) if "diagonal" in words else ():
        trailer.append(line_of(whole[start : start + block, start : start + block]))
        whole[start : start + block, start : start + block] = 0
    for vector in vectors:
        trailer += [str(len(vector))] * lengths + [line_of(value) for value in vector]
    lines = triplet_lines(whole if symmetry == "general" else np.tril(whole), "base0" not in words)
    header = [f"%%MatrixMarket matrix coordinate {field} {symmetry}", f"%%AMGX {words}"]
    sizes = f"{whole.shape[0]} {whole.shape[1]} {len(lines)}"
    return "\n".join([*header, sizes, *lines, *trailer]) + "\n"


def saved(values, **options):
    """The text that NumPy's savetxt writes."""
    buffer = io.StringIO()
    np.savetxt(buffer, values, **options)
    return buffer.getvalue()
