"""New values for Python's matrices, and the solvers that follow them."""

import numpy as np
import pytest
import scipy.sparse as sp

import spargo
from spargo import capi
from support.coupled import eddy_currents, flow, solver_of
from support.elliptic import poisson
from support.public import alone, assert_solves, joined, share, skewed, together
from support.structures import tridiagonal
from support.world import SCALARS


@pytest.mark.sweep()
def test_the_preconditioners_matrix_has_the_settings_and_takes_new_values(world):
    upper = sp.triu(tridiagonal(50, np.float64))
    options = {"symmetric": "upper", "precond": "ilu", "preconditioner_matrix": upper}
    solver = spargo.Solver(upper, context=alone(world), **options)
    for shift in (0, 1):
        for matrix in (solver.matrix, solver.preconditioner_matrix):
            matrix.update(upper + shift * sp.eye_array(50))
        solver.solve(np.ones(50))
        assert solver.report["iterations"] == 1
    assert solver.preconditioner_matrix.inspect()["symmetric"]


@pytest.mark.sweep()
def test_a_solver_follows_new_values(world):
    a, b = skewed(20), np.ones(20)
    solver = spargo.Solver(a, context=alone(world), precond="ilu")
    first = solver.solve(b)
    solver.matrix.update(2 * a)
    np.testing.assert_allclose(solver.solve(b), first / 2, 1e-7)
    assert (solver.matrix.to_scipy() != 2 * a).nnz == 0


@pytest.mark.sweep(ranks=[1, 2])
def test_a_bare_array_gives_new_values(world):
    ours = share(world, skewed(30))
    with pytest.raises(spargo.BadInput, match="updates=True"):
        spargo.Matrix(ours, context=together(world)).update(ours.data)
    matrix = spargo.Matrix(ours, context=together(world), updates=True)
    matrix.update(3 * ours.data)
    with pytest.raises(spargo.BadInput, match="entries were inserted"):
        matrix.update(ours.data[world.rank == 0 :])
    assert (matrix.to_scipy() != 3 * ours).nnz == 0


def linked(a, first, second):
    """With a spring between two unknowns, which no entry joined."""
    places = [first, first, second, second], [first, second, first, second]
    return sp.csr_array(a + sp.coo_array(([1, -1, -1, 1], places), a.shape), dtype=a.dtype)


@pytest.mark.sweep(ranks=[1, (2, 3)], scalar=SCALARS, updates=[False, True])
def test_one_ranks_entry_grows_the_pattern(world, scalar, updates):
    a, b = skewed(30, scalar), np.ones(30, scalar)
    options = {"format": "hll", "updates": updates, "precond": "ilu", "rtol": 1e-5}
    solver = spargo.Solver(share(world, a), context=together(world), **options)
    matrix, settings, transposed = solver.matrix, solver.matrix.settings, solver.T
    solver.solve(share(world, b))
    # First in a rank's own columns, then in another's, and then without either.
    for columns, entries in ([5], 1), ([29], 2), ([], 2):
        places = np.zeros(len(columns), int), np.array(columns, int)
        later = a + sp.coo_array((np.ones(len(columns), scalar), places), a.shape)
        matrix.update(ours := share(world, later))
        if updates:
            matrix.update(2 * ours.data)
            later = 2 * later
        assert (joined(world, matrix.to_scipy()) != later).nnz == 0
        assert matrix.report["entries"] == a.nnz + entries
        assert_solves(later.T, b, joined(world, transposed @ share(world, b)), 1.1e-5)
        assert_solves(later, b, joined(world, solver.solve(share(world, b))), 1.1e-5)
    assert matrix.settings == settings and matrix.report["format"] == "hll"


@pytest.mark.sweep()
def test_a_stored_zero_may_later_get_a_bare_value(world):
    matrix = spargo.Matrix(np.eye(2), context=alone(world), updates=True)
    matrix.update(sp.csr_array(([1.0, 0, 1], [0, 1, 1], [0, 2, 3])))
    matrix.update(np.array([1.0, 2, 3]))
    assert (matrix.to_scipy() == np.array([[1, 2], [0, 3]])).all()


@pytest.mark.sweep(ranks=[1, 3])
def test_a_failed_growth_changes_nothing(world):
    ours = share(world, skewed(30))
    solver, beyond = spargo.Solver(ours, context=together(world)), ours.copy()
    beyond.indices[-1] += 77 * (world.rank == 0)
    handle = solver.handle
    with pytest.raises(spargo.BadInput, match="column"):
        solver.matrix.update(beyond)
    assert (solver.matrix.to_scipy() != ours).nnz == 0 and solver.handle == handle


@pytest.mark.sweep(ranks=[1, 2], form=["upper", "summed", "listed", "tall"])
def test_every_form_of_matrix_grows(world, form):
    a = sp.csr_array(poisson(6, 5))
    later, rows = linked(a, 0, 28), np.arange(30)[::-1][world.rank :: world.ranks]
    given, options = {
        "upper": (lambda a: share(world, sp.triu(a, format="csr")), {"symmetric": "upper"}),
        "summed": (lambda a: a.tocoo() / world.ranks, {"summed": True}),
        "listed": (lambda a: a[rows], {"row_indices": rows}),
        "tall": (lambda a: share(world, a[:, :29]), {}),
    }[form]
    matrix = spargo.Matrix(given(a), context=together(world), **options)
    matrix.update(given(later))
    assert (matrix.to_scipy() != later[matrix.row_indices, : matrix.global_shape[1]]).nnz == 0


@pytest.mark.sweep(ranks=[1, 2], hint=["coordinates", "near_null_space", "fields", "null_space"])
def test_a_solver_keeps_its_hints_and_settings(world, hint):
    a = sp.kron(poisson(12, 12, fixed=hint != "null_space"), np.eye(2), "csr")
    later, context = linked(a, 0, 200), together(world)
    b, axes = share(world, later @ np.sin(np.arange(288))), np.arange(288) % 2 * 1.0
    modes = np.stack([axes, 1 - axes], 1)
    points = np.indices((12, 12)).reshape(2, -1).T * 1.0
    values = share(world, {"coordinates": points, "fields": axes}.get(hint, modes))
    options = {"context": context, "precond": {"kind": "amg", "coarse_size": 20, "smoother": "ilu"}}
    changes = {"precond_smoother_fill_levels": 2, "rtol": 1e-6}
    fresh = spargo.Solver(share(world, later), **options, **changes, **{hint: values}, atol=1e-30)
    solver = spargo.Solver(share(world, a), **options, **{hint: (mine := values.copy("F"))})
    preconditioner = solver.preconditioner
    solver.configure(**changes)
    capi.solver_configure(solver, "atol=1e-30")
    solver.set_up()
    mine[:] = 0
    solver.matrix.update(share(world, later))
    assert (preconditioner @ b == fresh.preconditioner @ b).all()
    assert (solver.solve(b) == fresh.solve(b)).all() and solver.settings == fresh.settings


@pytest.mark.sweep(ranks=[(1, 2)], precond=["maxwell", "schur"], pool_ranks=["no", "yes"])
def test_a_solver_keeps_the_matrices_among_its_hints(world, precond, pool_ranks):
    system = eddy_currents(3) if precond == "maxwell" else flow(4)
    options = {"schur_complement": system.pressure_mass, "precond": precond}
    solver = solver_of(world.having(pool_ranks=pool_ranks), system, **options)
    b = share(world, system.b)
    x, before = solver.solve(b), solver.report
    entries, far = solver.matrix.report["entries"], len(system.b) // 2
    later = system.a + 1e-20 * linked(0 * system.a, 0, far)
    solver.matrix.update(share(world, later))
    assert solver.matrix.report["entries"] > entries
    assert solver.solve(b) == pytest.approx(x, abs=1e-6 * abs(x).max())
    assert solver.report["iterations"] == pytest.approx(before["iterations"], abs=2)


@pytest.mark.sweep(ranks=[1, 2], role=["preconditioner_matrix", "solver", "preconditioner"])
def test_a_solver_follows_the_growth_of_its_preconditioner(world, role):
    a, b = share(world, skewed(30)), share(world, np.ones(30))
    source = spargo.Matrix(share(world, sp.eye_array(30, format="csr")), context=together(world))
    exact = {"precond": "gmres", "precond_rtol": 1e-12, "precond_max_iterations": 99}
    inner = spargo.Solver(source, rtol=1e-12, **exact)
    options = {
        "preconditioner_matrix": {"preconditioner_matrix": source, **exact},
        "solver": {"M": inner},
        "preconditioner": {"M": inner.preconditioner},
    }[role]
    solver = spargo.Solver(a, context=source.context, method="fgmres", **options)
    solver.solve(b)
    assert solver.report["iterations"] > 5
    source.update(a)
    solver.solve(b)
    assert solver.report["iterations"] == 1


@pytest.mark.sweep(ranks=[1, 3], kind=["ROWS", "ROWS_AND_COLUMNS"])
def test_constraints_hold_on_the_larger_pattern(world, kind):
    a, context = skewed(30), together(world)
    later, fixed = linked(a, 2, 25), np.array([2, 7])
    matrix, fresh = (spargo.Matrix(share(world, each), context=context) for each in (a, later))
    for each in matrix, fresh:
        capi.matrix_constrain(each, getattr(capi, f"CONSTRAIN_{kind}"), 2, fixed)
    matrix.update(share(world, later))
    assert (matrix.to_scipy() != fresh.to_scipy()).nnz == 0
    capi.matrix_constrain(matrix, capi.CONSTRAIN_ROWS, 0, fixed)
    assert (joined(world, matrix.to_scipy()) != later).nnz == 0


@pytest.mark.sweep(ranks=[1, 2])
def test_an_eigensolver_follows_both_matrices(world):
    a, mass = sp.csr_array(poisson(8, 7)), sp.eye_array(56, format="csr")
    options = {"context": together(world), "constraints": share(world, np.arange(56.0))}
    options["which"] = "highest"
    eigensolver = spargo.Eigensolver(share(world, a), mass=share(world, mass), **options)
    eigensolver.solve(2)
    later = share(world, linked(a, 3, 50))
    for b in mass, linked(mass, 3, 40):
        eigensolver.solver.matrix.update(later)
        eigensolver.mass.update(share(world, b))
        exact, _ = spargo.eigen(later, 2, mass=share(world, b), **options)
        assert eigensolver.solve(2)[0] == pytest.approx(exact, rel=1e-10)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_submatrix_and_its_solver_follow(world):
    a, rows = skewed(30), np.arange(0, 30, 2)
    matrix, listed = spargo.Matrix(share(world, a), context=together(world)), share(world, +rows)
    solver = spargo.Solver(part := matrix.submatrix(listed), near_null_space=np.ones(len(listed)))
    listed[:] = 0
    for later in linked(a, 0, 28), 2 * a:
        matrix.update(share(world, later))
        matrix.refresh_submatrix(part)
        x = joined(world, solver.solve(np.ones(len(listed))))
        assert_solves(later[rows][:, rows], np.ones(15), x)


@pytest.mark.sweep()
def test_growth_leaves_nothing_of_the_old_matrix(world):
    a, held = skewed(300), []
    later = linked(a, 0, 200)
    for first in a, later:
        solver = spargo.Solver(first, context=alone(world), precond="ilu", format="csr")
        solver.solve(np.ones(300))
        solver.matrix.update(later)
        solver.solve(np.ones(300))
        held.append(solver.context.report["live_bytes"])
    assert held[0] == pytest.approx(held[1], rel=0.05)


@pytest.mark.sweep(ranks=[1, 2], name=["csc", "coo", "bsr"])
def test_a_bare_array_in_another_order_is_refused(world, name):
    ours = share(world, skewed(30))
    given = ours.asformat(name) if world.rank == 0 else ours
    matrix = spargo.Matrix(given, context=together(world), updates=True)
    with pytest.raises(spargo.BadInput, match="tocsr"):
        matrix.update(given.data.ravel())
    matrix.update(ours)
    matrix.update(2 * ours.data)
    assert (matrix.to_scipy() != 2 * ours).nnz == 0
