"""The Python package on several ranks."""

import sys

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as linalg

import spargo
from support.launch import BUILD, ROOT, WITH_PACKAGE
from support.public import own_rows, skewed, together
from support.sweep import RANKS
from support.world import random_values


@pytest.mark.sweep(ranks=RANKS, listed=[False, True])
def test_ranks_give_their_own_rows(world, listed):
    a, b = skewed(50), random_values(50, np.float64)
    order = np.random.default_rng(1).permutation(50) if listed else np.arange(50)
    rows = np.split(order, [0, 20, 33][: world.ranks - 1])[world.rank]
    matrix = spargo.Matrix(a[rows], context=together(world), row_indices=rows if listed else None)
    assert (matrix.shape, matrix.global_shape) == ((rows.size, rows.size), (50, 50))
    assert (matrix.row_indices == rows).all()
    np.testing.assert_allclose(matrix @ b[rows], (a @ b)[rows], 1e-12)
    x = spargo.solve(matrix, b[rows], preconditioner_matrix=a[rows], precond="ilu", rtol=1e-12)
    np.testing.assert_allclose(x, linalg.spsolve(a, b)[rows], atol=1e-10)


@pytest.mark.sweep(ranks=[3])
def test_one_ranks_mistake_raises_on_all(world):
    context, wrong = together(world), world.rank == 1
    a, b = skewed(6)[2 * world.rank :][:2], np.ones(2)
    for pattern, arguments, options in (
        ("`b` has the shape", (a, b[wrong:]), {}),
        ("span all", (a[:, int(wrong) :], b), {}),
        ("two dimensions", (None if wrong else a, b), {}),
        ("unknown setting", (a, b), {"rtoll" if wrong else "rtol": 0.1}),
        ("all ranks or none", (a, b), {"row_indices": [2, 3] if wrong else None}),
        ("same on every rank", (a, b), {"method": "cg" if wrong else "gmres"}),
        ("same options", (a, b), {"null_space": b if wrong else None}),
        ("scalar type", (a, b * (1j if wrong else 1)), {}),
    ):
        with pytest.raises(spargo.BadInput, match=pattern):
            spargo.solve(*arguments, context=context, **options)
    matrix = spargo.Matrix(a, context=context)
    for pattern, x in (("complex on some", b * 1j), ("inhomogeneous", [1, [2]])):
        with pytest.raises(spargo.BadInput, match=pattern):
            matrix.matvec(x if wrong else b)
    tail = b.astype(np.float32) if world.rank == 0 else b * 1e-50
    assert spargo.solve(a, tail, context=context, scalar="real32").shape == (2,)


@pytest.mark.sweep(ranks=[1, 3])
def test_files_are_read_and_written(world, tmp_path):
    a, b, context = skewed(10), random_values(10, np.float64), together(world)
    rows = own_rows(world, 10)
    written = spargo.Matrix(a[rows], context=context)
    written.write(tmp_path / "a.petsc")
    written.write_vector(tmp_path / "b.petsc", b[rows])
    matrix = spargo.read(tmp_path / "a.petsc", context=context, format="hll")
    assert (matrix.to_scipy() != a[matrix.row_indices]).nnz == 0
    assert (matrix.read_vector(tmp_path / "b.petsc") == b[matrix.row_indices]).all()
    assert spargo.read_system(tmp_path / "a.petsc", context=context)[1] is None
    if world.rank == 0:
        parts = [(tmp_path / name).read_bytes() for name in ("a.petsc", "b.petsc")]
        (tmp_path / "both").write_bytes(b"".join(parts))
    world.communicator.barrier()
    assert (
        spargo.read_system(tmp_path / "both", context=context)[1] == b[matrix.row_indices]
    ).all()


@pytest.mark.parametrize("ranks", [pytest.param(1, marks=pytest.mark.full), 3])
def test_the_sample_agrees_with_the_c_one(backend, ranks):
    arguments = "12", f"backend={backend.setting} precond=jacobi rtol=1e-4"
    options = {"ranks": ranks, "env": WITH_PACKAGE}
    ours = backend.run(sys.executable, ROOT / "samples" / "pde3d.py", *arguments, **options)
    assert ours.stdout == backend.run(BUILD / "samples" / "pde3d", *arguments, **options).stdout
    assert "iterations" in ours.stdout


@pytest.mark.sweep(ranks=[1, 3], listed=[False, True])
def test_ranks_give_the_entries_of_their_own_elements(world, listed):
    def springs(cells):
        ends = np.stack([cells, cells + 1], 1)
        places = ends.repeat(2, 1).ravel(), np.tile(ends, 2).ravel()
        return sp.coo_array((np.outer(1 + cells, [2, -1, -1, 2]).ravel(), places), (21, 21))

    ours, whole = springs(np.arange(world.rank, 20, world.ranks)), springs(np.arange(20)).tocsr()
    rows = np.arange(21)[::-1][world.rank :: world.ranks] if listed else None
    matrix = spargo.Matrix(
        ours, context=together(world), row_indices=rows, summed=True, updates=True
    )
    for factor, given in (1, None), (2, 2 * ours), (3, 3 * ours.data):
        if given is not None:
            matrix.update(given)
        assert (matrix.to_scipy() != factor * whole[matrix.row_indices]).nnz == 0
    with pytest.raises(spargo.BadInput, match="should be"):
        matrix.update(sp.coo_array((21 - (world.rank == 0), 21)))
