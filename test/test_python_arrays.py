"""Arrays and matrices that a plain conversion would misread."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as linalg

import spargo
from spargo import capi
from support.public import FORMATS, alone, assert_solves, own_rows, skewed, together
from support.world import SCALARS, random_values


def masked(values, is_masked=True):
    mask = np.zeros(np.shape(values), bool)
    mask.flat[0] = is_masked
    return np.ma.array(values, mask=mask)


@pytest.mark.sweep(ranks=[1, 3])
def test_a_masked_entry_on_one_rank_is_refused_on_all(world, tmp_path):
    rows = own_rows(world, 6)
    a, b, context = skewed(6).toarray()[rows], np.ones(rows.size), together(world)
    matrix = spargo.Matrix(a, context=context)
    solver, points = spargo.Solver(matrix), random_values((rows.size // 2, 2), np.float64)
    for name, values, use in (
        ("A", a, lambda a: spargo.solve(a, b, context=context)),
        ("A", a, matrix.update),
        ("A", a, lambda a: spargo.Solver(matrix, M=a)),
        ("A", a, lambda a: spargo.Solver(matrix, preconditioner_matrix=a)),
        ("b", b, lambda b: spargo.solve(a, b, context=context)),
        ("b", np.ones((rows.size, 2)), lambda b: solver.solve(list(b))),
        ("x0", b, lambda x0: solver.solve(b, x0)),
        ("x", b, lambda x: matrix @ x),
        ("x", b, lambda x: matrix @ list(x)),
        ("x", b, matrix.rmatvec),
        ("x", b, lambda x: solver.as_preconditioner() @ x),
        ("x", b, lambda x: matrix.write_vector(tmp_path / "x.mtx", x)),
        ("near_null_space", b, lambda modes: spargo.Solver(matrix, near_null_space=modes)),
        ("coordinates", points, lambda points: spargo.Solver(matrix, coordinates=points)),
        ("fields", rows % 2, lambda fields: spargo.Solver(matrix, fields=fields)),
        ("row_indices", rows, lambda rows: spargo.Matrix(a, context=context, row_indices=rows)),
        ("matvec.x.", b, lambda scales: spargo.solve(matrix, b, M=lambda r: scales * r)),
    ):
        with pytest.raises(spargo.BadInput, match=f"`{name}` has masked entries"):
            use(masked(values, world.rank == world.ranks - 1))
        use(masked(values, False))
    assert (matrix.to_scipy() == a).all()


@pytest.mark.sweep()
def test_other_misreadings_are_refused(world):
    a, b, context = skewed(4), np.ones(4), alone(world)
    single = spargo.Matrix(a, context=context, scalar="real32")
    rows, _, _ = capi.matrix_get_shape(single)
    negative, indices = a.copy(), np.arange(4)
    negative.indices[0] = -1
    for words, use in (
        ("masked", lambda: masked(b) @ single),
        ("masked", lambda: spargo.Solver(single, null_space=masked(b))),
        ("masked", lambda: capi.layout_to_global(rows, 4, masked(indices), indices)),
        ("cannot hold", lambda: capi.layout_create(context, 4, 2**32 + 1)),
        ("negative index", lambda: single.update(negative)),
        ("must list", lambda: spargo.Matrix(np.eye(2), context=context, row_indices=[True, False])),
        ("`A` is complex", lambda: single.update(a * 1j)),
        ("`x0` is complex", lambda: spargo.solve(single, b, b * 1j)),
        ("`A` is too large", lambda: single.update(a * 1e39)),
        ("`x` is too large", lambda: single @ (b * 1e39)),
        ("row of `A` is too small", lambda: single.update(sp.diags_array([1, 1e-44, 1, 1]) @ a)),
    ):
        with pytest.raises(spargo.BadInput, match=words):
            use()
    assert (single.to_scipy() != a.astype(np.float32)).nnz == 0
    single.update(sp.csr_array([[0, 0, 0, 0], [0, 1, 1e-60, 0], [0, 0, 1, 0], [0, 0, 0, 0]]))
    assert (single @ b == [0, 1, 1, 0]).all()


class Table:
    """As a data frame: it converts to an array, and has no one type."""

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __array__(self, dtype=None, copy=None):
        return self.values


def unaligned(values):
    return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


@pytest.mark.sweep(scalar=SCALARS)
def test_arrays_of_any_kind_and_storage_give_one_answer(world, scalar):
    a, b, context = skewed(40, scalar).toarray(), random_values((40, 2), scalar), alone(world)
    x = spargo.solve(a, b, context=context, rtol=1e-5)
    assert_solves(a, b, x, 1.1e-5)
    for form in (
        np.asmatrix,
        Table,
        lambda values: unaligned(values.T).T,
        lambda values: values.astype(values.dtype.newbyteorder()),
        lambda values: np.repeat(values[::-1], 2, 1)[::-1, ::2],
    ):
        assert (spargo.solve(form(a), form(b), context=context, rtol=1e-5) == x).all()
    operator = linalg.aslinearoperator(a)
    x = spargo.solve(operator, b, context=context, rtol=1e-5, M=np.asmatrix)
    assert_solves(a, b, x, 1.1e-5)


@pytest.mark.sweep()
def test_duplicates_add_up(world):
    for form in (sp.csr_array, sp.csc_array):
        a = form(([1.0, 2, 4, 8], [1, 0, 1, 1], [0, 3, 4]), (2, 2))
        assert (spargo.Matrix(a, context=alone(world)).to_scipy() == a.toarray()).all()
        assert a.nnz == 4
    a = sp.coo_array((np.array([200, 200], np.uint8), ([0, 0], [0, 0])))
    assert spargo.Matrix(a, context=alone(world)).to_scipy()[0, 0] == 400


@pytest.mark.sweep(ranks=[1, 3], name=["dia", "csr", "csc", "coo", "bsr"])
def test_stored_zeros_take_new_values(world, name):
    rows = own_rows(world, 9)
    later = skewed(9)[rows].asformat(name)
    first = later.copy()
    first.data.flat[::2] = 0
    matrix = spargo.Matrix(first, context=together(world))
    for a in (first, later, first):
        matrix.update(a)
        assert (matrix.to_scipy() == a.toarray()).all()


@pytest.mark.sweep(ranks=[1, 3])
def test_zeros_outside_the_pattern_are_no_entries(world):
    rows = own_rows(world, 12)
    a = (skewed(12) + sp.coo_array(([1.0], ([11], [2])), (12, 12))).tocsr()[rows]
    matrix = spargo.Matrix(a, context=together(world))
    forms = [a.tobsr((2, 2)), *(a.asformat(name, copy=True) for name in FORMATS)]
    for scale, form in enumerate(forms, 2):
        matrix.update(scale * form)
        assert (matrix.to_scipy() == scale * a.toarray()).all()
        assert matrix.report["local_entries"] == a.nnz
