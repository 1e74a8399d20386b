"""Eigenpairs, against dense and exact answers."""

import json
import sys

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import spargo
from spargo._eigen import Handle
from spargo._handles import Solver, Vector
from spargo._library import call
from support.elliptic import (
    checkerboard,
    convection,
    elasticity,
    finite_volumes,
    poisson,
    rigid_modes,
)
from support.launch import BUILD, ROOT, SPARGO, preloading, run
from support.life_cycle import fail_each_allocation
from support.public import context_of, joined, share
from support.solving import HAS_DIRECT, needs_direct
from support.sweep import ONE_AND_SEVERAL, InTurn
from support.world import PARTITIONS, SCALARS, is_complex, random_values, refused, widened

TARGETS = {"lowest": {}, "highest": {"which": "highest"}}
TARGETS |= {"nearest": {"shift": 0.4}} if HAS_DIRECT else {}


def in_scalar(a, scalar):
    """A complex matrix gets phases, which leave its eigenvalues as they are."""
    if is_complex(scalar):
        phases = sp.diags_array(np.exp(1j * np.arange(a.shape[0]) ** 2))
        a = phases @ a @ phases.conj()
        a = (a + a.conj().T) / 2
    return sp.csr_array(a).astype(scalar)


def mass_matrix(size):
    weights = sp.diags_array(np.random.default_rng(0).uniform(0.3, 0.7, size))
    return weights @ sp.diags_array([1.0, 4, 1], offsets=[-1, 0, 1], shape=(size, size)) @ weights


def free_plate():
    """It has three rigid-body modes."""
    a, points = elasticity(7, 5)
    rigid = rigid_modes(points)
    forces = a @ rigid
    released = a - forces @ np.linalg.solve(rigid.T @ forces, forces.T)
    return sp.csr_array((released + released.T) / 2), points


def check_pairs(a, b, values, x, which=None, shift=None, constraints=None):
    """At the default tolerance. An eigenvalue's error is about the square of its residual."""
    epsilon, k = float(np.finfo(a.dtype).eps), len(values)
    assert x.dtype == a.dtype and x.shape == (a.shape[0], k)
    a, x = widened(a.toarray()), widened(x)
    b = np.eye(len(a)) if b is None else widened(b.toarray())
    free = np.eye(len(a))
    if constraints is not None:
        free = scipy.linalg.null_space((b @ constraints).conj().T)
    exact = scipy.linalg.eigvalsh(free.conj().T @ a @ free, free.conj().T @ b @ free)
    largest = abs(exact).max()
    rounding = 40 * epsilon * largest
    if shift is not None:
        exact = np.sort(exact[np.argsort(abs(exact - shift))[:k]])
    assert values == pytest.approx(exact[:: -1 if which else 1][:k], rel=0, abs=rounding)
    assert x.conj().T @ b @ x == pytest.approx(np.eye(k), abs=100 * epsilon)
    assert abs(x - free @ (free.conj().T @ x)).max() <= 100 * epsilon * abs(x).max()
    residuals = np.linalg.norm(free.conj().T @ (a @ x - b @ x * values), axis=0)
    sizes = np.where(abs(values) <= rounding, largest, abs(values))
    allowed = np.maximum((1e-8 if epsilon < 1e-10 else 1e-5) * sizes, rounding)
    assert (residuals <= allowed * np.linalg.norm(b @ x, axis=0)).all()


def eigensolver_for(world, a, b=None, constraints=None, **options):
    return spargo.Eigensolver(
        share(world, a),
        mass=None if b is None else share(world, b),
        constraints=None if constraints is None else share(world, constraints),
        context=context_of(world),
        **options,
    )


def check(world, a, k, b=None, scalar=np.float64, x0=None, **options):
    """Returns the report."""
    a, b = in_scalar(a, scalar), None if b is None else in_scalar(b, scalar)
    eigensolver = eigensolver_for(world, a, b, **options)
    values, x = eigensolver.solve(k, None if x0 is None else share(world, x0))
    world.agreed(values.tobytes())
    problem = {key: options.get(key) for key in ("which", "shift", "constraints")}
    check_pairs(a, b, values, joined(world, x), **problem)
    return eigensolver.report


@pytest.mark.sweep(
    ranks=ONE_AND_SEVERAL, scalar=SCALARS, target=list(TARGETS), has_mass=[True, False]
)
def test_pairs_match_the_dense_ones(world, scalar, target, has_mass):
    check(world, poisson(9, 7), 4, mass_matrix(63) if has_mass else None, scalar, **TARGETS[target])


@pytest.mark.sweep(ranks=[(1, 2)], target=list(TARGETS))
def test_constraints(world, target):
    y = random_values((63, 3), np.complex128)
    check(world, poisson(9, 7), 3, mass_matrix(63), np.complex128, constraints=y, **TARGETS[target])


@pytest.mark.sweep()
def test_repeated_and_zero_eigenvalues(world):
    check(world, poisson(4, 4, 4), 7)
    check(world, sp.eye_array(20), 3)
    check(world, sp.diags_array(np.arange(40.0) // 2), 4)
    check(world, sp.block_diag([poisson(size, fixed=False) for size in range(1, 10)]), 2)
    a, points = free_plate()
    check(world, a, 4, None, np.complex128, precond="direct" if HAS_DIRECT else "ic")
    for k in (2, 6):
        check(world, a, k, mass_matrix(a.shape[0]), coordinates=points)


def chain(size, power):
    """A string or a beam, whose entries are exact in any precision, and its lowest eigenvalues."""
    a = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(size, size), format="csr")
    values = 4 * np.sin(np.arange(1, 4) * np.pi / (2 * size + 2)) ** 2
    return (a if power == 1 else a @ a), values**power


@needs_direct
@pytest.mark.sweep(ranks=[1, 2], scalar=SCALARS, target=list(TARGETS))
def test_eigenvalues_far_below_their_floor_have_digits(world, scalar, target):
    a, exact = chain(400 if np.finfo(scalar).bits == 32 else 25_000, 2)
    sign = -1 if target == "highest" else 1
    options = {"shift": 0} if target == "nearest" else TARGETS[target]
    eigensolver = eigensolver_for(world, (sign * a).astype(scalar), precond="direct", **options)
    assert eigensolver.solve(3)[0] == pytest.approx(sign * exact, rel=1e-2, abs=0)
    assert eigensolver.pairs[0]["rounding_floor"] > 100 * exact[0]


@pytest.mark.sweep(ranks=[(1, 2)], scalar=[np.float32, np.complex64])
def test_a_start_from_settled_eigenvalues_keeps_them(world, scalar):
    step = sp.diags_array([1.0, -1], offsets=[0, -1], shape=(201, 200))
    stiffnesses = sp.diags_array(np.where(np.arange(201) // 20 % 2, 1e7, 1))
    a, x = sp.csr_array(step.T @ stiffnesses @ step, dtype=scalar), None
    exact = np.linalg.eigvalsh(widened(a.toarray()))[:2]
    for _ in range(3):
        values, x = eigensolver_for(world, a).solve(2, x)
        assert values == pytest.approx(exact, rel=1e-2)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_eigenvalues_that_do_not_settle_do_not_pass(world):
    """The start is smooth, so its residual is below the floor, but it is no eigenvector."""
    a, places = chain(5000, 1)[0].astype(np.float32), np.linspace(0, 1, 5002)[1:-1]
    start = share(world, (places * (1 - places) ** 3).astype(np.float32)[:, None])
    with pytest.raises(spargo.NotConverged, match="have not settled"):
        eigensolver_for(world, a, precond="none").solve(1, start)
    assert eigensolver_for(world, a, precond="none", atol=1e-4).solve(1, start)[0] < 1e-4


@pytest.mark.sweep(scalar=[np.float32, np.float64], weight=[1, 0.1, 1 / 3])
def test_a_null_space_that_rounding_has_spread_passes(world, scalar, weight):
    step, same = sp.diags_array([-0.7, 0.7], offsets=[0, 1], shape=(11, 12)), sp.eye_array(11)
    curl = sp.hstack([sp.kron(same, step), -1.3 * sp.kron(step, same)])
    check(world, weight * (curl.T @ curl), 4, None, scalar)
    for size in (2, 3, 30):
        check(world, weight * poisson(size, fixed=False), 1, None, scalar)


@pytest.mark.sweep()
def test_what_would_have_no_effect_is_refused(world):
    with refused("leave out `method`"):
        eigensolver_for(world, poisson(9), method="cg")
    with refused("leave out `M`"):
        eigensolver_for(world, poisson(9), shift=1, M=sla.aslinearoperator(poisson(9)))


@needs_direct
@pytest.mark.sweep(scalar=[np.float64, np.complex64])
def test_a_shift_on_an_eigenvalue(world, scalar):
    a = poisson(8, 7, fixed=False)
    check(world, a, 4, None, scalar, shift=0)
    check(world, a, 3, None, scalar, shift=np.linalg.eigvalsh(a.toarray())[9])
    check(world, a, 3, constraints=np.ones((56, 1)), shift=0)


@pytest.mark.sweep(ranks=[(1, 2)], target=list(TARGETS))
def test_nearly_all_pairs(world, target):
    for size, k in ((1, 1), (3, 3), (11, 10), (11, 4)):
        check(world, poisson(size), k, mass_matrix(size), **TARGETS[target])


@pytest.mark.sweep()
def test_the_preconditioner_follows_an_indefinite_matrix(world):
    report = check(world, poisson(12, 11) - 3 * sp.eye_array(132), 3, precond="amg")
    assert -3.2 < report["shift"] < -2.85 and report["iterations"] <= 40


@needs_direct
@pytest.mark.sweep()
def test_an_inverse_does_not_hide_an_eigenvalue_far_below(world):
    a = sp.lil_array(poisson(12, 11))
    a[5, 6] = a[6, 5] = 1000
    assert check(world, a, 3, precond="direct")["iterations"] <= 120


@pytest.mark.sweep(scalar=[np.float32, np.float64])
def test_units_change_nothing(world, scalar):
    a, b = poisson(7, 6), mass_matrix(42)
    big = 2.0 ** (60 if scalar == np.float32 else 300)
    scales = (1, 1), (big, big**0.5), (1 / big, big**-0.5)
    reports = [check(world, a * p, 2, b * q, scalar, precond="none") for p, q in scales]
    assert np.ptp([report["iterations"] for report in reports]) <= 2


@pytest.mark.sweep(size=[1e-60, 1e30])
def test_units_beyond_single_precision_suit_multigrid(world, size):
    check(world, size * poisson(16, 16), 1, precond="amg")


@pytest.mark.sweep()
def test_a_penalty_does_not_loosen_the_test(world):
    a = poisson(9, 8)
    eigensolver = eigensolver_for(
        world, sp.csr_array(a + sp.diags_array(1e30 * (np.arange(72) < 8)))
    )
    exact = np.linalg.eigvalsh(a.toarray()[8:, 8:])
    assert eigensolver.solve(3)[0] == pytest.approx(exact[:3], rel=1e-12)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_starts(world):
    a, b = poisson(9, 7), sp.csr_array(mass_matrix(63))
    eigensolver = eigensolver_for(world, a, b, precond="amg")
    values, x = eigensolver.solve(4)
    cold = eigensolver.report["iterations"]
    again = eigensolver.solve(4)
    assert (again[0] == values).all() and (again[1] == x).all()
    assert eigensolver.solve(4, x)[0] == pytest.approx(values, rel=1e-13)
    assert eigensolver.report["iterations"] == eigensolver.report["setups"] == 0
    changed = sp.csr_array(a + 1e-5 * sp.diags_array(np.arange(63) / 63))
    eigensolver.solver.matrix.update(share(world, changed))
    values, x = eigensolver.solve(4, x)
    check_pairs(changed, b, values, joined(world, x))
    assert 0 < eigensolver.report["iterations"] < cold
    nearly_dependent = np.ones((63, 4)) + random_values((63, 4), float) * [0, 0, 1e-15, 1e-9]
    check(world, a, 5, b, x0=nearly_dependent)


@pytest.mark.sweep()
def test_operators_and_a_preconditioner_of_the_callers(world):
    a, b = poisson(7, 6), sp.csr_array(mass_matrix(42))
    a_only, b_only = sla.aslinearoperator(a), sla.aslinearoperator(b)
    options = {"mass": b_only, "context": context_of(world)}
    check_pairs(a, b, *spargo.eigen(a_only, 2, M=sla.splu(a.tocsc()).solve, **options))
    check_pairs(a, b, *spargo.eigen(a_only, 2, which="highest", **options), which="highest")
    with refused("as matrices"):
        spargo.eigen(a_only, 2, shift=1, **options)
    with refused("A is not symmetric"):
        spargo.eigen(sla.aslinearoperator(convection(7, 6)), 2, **options)


@pytest.mark.sweep(ranks=[2])
def test_a_limit_and_a_monitor_leave_the_pairs_so_far(world):
    a, heard = poisson(12, 11), []
    eigensolver = eigensolver_for(world, a, precond="jacobi", max_iterations=4)

    def monitor(_, iteration, residual):
        heard.append(iteration)
        return world.rank == 1 and iteration == 2

    for reason, iterations, options in (("limit", 4, {}), ("interrupted", 2, {"monitor": monitor})):
        with pytest.raises(spargo.NotConverged, match=reason) as caught:
            eigensolver.solve(2, **options)
        assert caught.value.report["iterations"] == iterations
        values, x = caught.value.x[0], joined(world, caught.value.x[1])
        residuals = np.linalg.norm(a @ x - x * values, axis=0)
        assert [pair["residual"] for pair in eigensolver.pairs] == pytest.approx(residuals)
    assert heard == [0, 1, 2]


@pytest.mark.sweep(ranks=[(1, 2)])
def test_bad_input_is_refused_on_every_rank(world):
    a = poisson(6, 5)
    indefinite, spoiled = sp.lil_array(sp.eye_array(30)), sp.lil_array(a)
    indefinite[28, 29] = indefinite[29, 28] = 1.01
    spoiled[29, 29] = np.nan
    for message, matrix, k, options in (
        ("A is not symmetric", convection(6, 5), 2, {}),
        ("A is not Hermitian", a * (1 + 1j), 2, {}),
        ("B is not symmetric", a, 2, {"b": convection(6, 5)}),
        ("B is not positive definite", a, 2, {"b": -a}),
        ("B is not positive definite", a, 2, {"b": indefinite.tocsr()}),
        ("`mass` has the shape", a, 2, {"b": poisson(29)}),
        ("NaN", spoiled.tocsr(), 2, {}),
        ("too many", a, 30, {"constraints": np.ones((30, 1))}),
        ("depends on the others", a, 2, {"constraints": np.ones((30, 2))}),
        ("at least 1", a, 0, {}),
        ("choose lowest or highest", a, 2, {"which": "SM"}),
        ("`shift` is a NaN", a, 2, {"shift": np.nan}),
    ):
        with refused(message):
            eigensolver_for(world, matrix, **options).solve(k)
    with refused("NaN"):
        eigensolver_for(world, a).solve(1, share(world, np.r_[np.ones(29), np.inf]))
    oblong, context = share(world, a[:, 1:]), context_of(world)
    operator = sla.aslinearoperator(np.ones((3, 3 + (world.rank == 0))))
    for form in oblong, spargo.Matrix(oblong, context=context), operator:
        with refused("only a square matrix has eigenvalues"):
            spargo.eigen(form, 1, context=context)


def solve_by_handles(a, b, constraints, target, k):
    solver = Solver.create(a.operator, "precond=jacobi rtol=1e-8")
    eigensolver = Handle(call("eigensolver_create", solver, b and b.operator))
    eigensolver.call("set_target", list(TARGETS).index(target), 0.4)
    eigensolver.call("set_constraints", constraints)
    vectors, values = Vector.create(a.rows, a.dtype, k), np.empty(k)
    eigensolver.call("solve", vectors)
    eigensolver.call("get_values", k, values)
    return values, vectors


@pytest.mark.sweep(
    ranks=[(2, 3, 4)], partition=InTurn(PARTITIONS[1:]), pools=["no", "yes"], target=InTurn(TARGETS)
)
def test_empty_ranks_and_ranks_that_pool(world, partition, pools, target):
    world = world.having(pool_ranks=pools)
    a, b = poisson(6, 5, fixed=False), sp.csr_array(mass_matrix(30))
    matrices = [world.matrix(each, partition=partition) for each in (a, b)]
    values, vectors = solve_by_handles(*matrices, None, target, 3)
    check_pairs(a, b, values, world.gather(vectors), **TARGETS[target])


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2])
def test_allocations_fail(world):
    a, b = world.matrix(poisson(8)), world.matrix(sp.csr_array(mass_matrix(8)))
    y = world.vector(a.rows, np.ones(8))
    solve_by_handles(a, b, y, "lowest", 2)  # the matrices keep their halos' buffers
    fail_each_allocation(world, lambda: solve_by_handles(a, b, y, "lowest", 2))


@needs_direct
@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2], pools=["no", "yes"])
def test_allocations_fail_near_a_shift(world, pools):
    world = world.having(pool_ranks=pools)
    a = world.matrix(poisson(8))
    solve_by_handles(a, None, None, "nearest", 2)
    fail_each_allocation(world, lambda: solve_by_handles(a, None, None, "nearest", 2))


@pytest.mark.full
@pytest.mark.sweep(
    ranks=[(1, 2)],
    precond=["none", "l1_jacobi", "chebyshev", "sgs", "ilu", "ic", "fsai", "schwarz", "amg", "cg"],
)
def test_any_part_preconditions(world, precond):
    assert check(world, poisson(14, 13), 4, mass_matrix(182), precond=precond)["precond"] == precond


@pytest.mark.full
@pytest.mark.sweep(scalar=SCALARS)
def test_many_pairs_and_a_high_contrast(world, scalar):
    check(world, poisson(16, 15), 40, None, scalar)
    check(world, finite_volumes(checkerboard((16, 16), 4, 1e3)), 5, None, scalar)


@pytest.mark.full
def test_the_modes_of_the_bracket_match_scipys(tmp_path):
    run(sys.executable, ROOT / "bench/applications.py", tmp_path, "bracket", "--coarser=2")
    a = spargo.read(tmp_path / "bracket.petsc", backend="cpu").to_scipy()
    points = scipy.io.mmread(tmp_path / "bracket.coordinates.mtx")
    eigensolver = spargo.Eigensolver(a, coordinates=points, backend="cpu")
    exact = sla.eigsh(a.tocsc(), 10, sigma=0, v0=np.ones(a.shape[0]), return_eigenvectors=False)
    assert eigensolver.solve(10)[0] == pytest.approx(np.sort(exact), rel=1e-9, abs=0)
    assert eigensolver.report["iterations"] <= 22


def test_the_command(backend, tmp_path):
    a, b = poisson(6, 5), sp.csr_array(mass_matrix(30))
    scipy.io.mmwrite(tmp_path / "a.mtx", a)
    scipy.io.mmwrite(tmp_path / "b.mtx", b)
    words = SPARGO, "eigen", "a.mtx", "--mass=b.mtx", f"--backend={backend.setting}", "--json"
    files = "--output=x.mtx", "--values=values.csv", "--history=history.csv"
    report = json.loads(backend.run(*words, "--count=3", *files, ranks=2, cwd=tmp_path).stdout)
    values = np.loadtxt(tmp_path / "values.csv", delimiter=",", skiprows=1)[:, 0]
    check_pairs(a, b, values, scipy.io.mmread(tmp_path / "x.mtx"))
    assert [pair["value"] for pair in report["pairs"]] == pytest.approx(values, rel=1e-15)
    assert (tmp_path / "history.csv").read_text().count("\n") == report["iterations"] + 2
    more = "--count=4", "--guess=x.mtx", "--max-iterations=0"
    stopped = backend.run(*words, *more, cwd=tmp_path, status=1)
    assert "3 of 4 eigenpairs passed" in stopped.stderr


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--count K"),
        ("--count=17", "only 16 rows"),
        ("--count=1 --shift=low", "give a real number"),
        ("--count=1 --shift=1 --highest", "not both"),
        ("--count=1 --values=values.txt", "end its name with .csv"),
        ("--count=1 --mass=b.mtx --output=b.mtx", "would replace"),
        ("--count=1 --mass=b.mtx", "is 3 by 3"),
    ],
)
def test_the_command_refuses(flags, message, tmp_path):
    scipy.io.mmwrite(tmp_path / "b.mtx", sp.eye_array(3))
    words = SPARGO, "eigen", "--problem=poisson2d:4", "--backend=cpu", *flags.split()
    assert message in run(*words, cwd=tmp_path, status=2).stderr


@pytest.mark.full
def test_a_programs_blas_of_another_width_is_refused():
    words = SPARGO, "eigen", "--problem=poisson2d:20", "--count=10", "--backend=cpu"
    assert "integers of another width" in run(*preloading("wide_blas"), *words, status=2).stderr


@needs_direct
@pytest.mark.full
def test_a_monitor_ends_a_long_factorisation():
    with pytest.raises(spargo.NotConverged, match="interrupted") as caught:
        spargo.eigen(poisson(36, 36, 36), 2, shift=1, monitor=lambda *_: True, backend="cpu")
    assert caught.value.report["setups"] == 0 and np.isfinite(caught.value.x[1]).all()


def test_the_sample():
    printed = run(BUILD / "samples/modes", 1000, "backend=cpu").stdout
    frequencies = [float(line.split()[-1]) for line in printed.splitlines()]
    assert frequencies == pytest.approx(np.pi * np.arange(1, 5), abs=2e-4)


@pytest.mark.skipif(not (BUILD / "test/fortran_eigen").exists(), reason="there is no Fortran")
def test_fortran():
    assert run(BUILD / "test/fortran_eigen", "backend=cpu").stdout == "2 checks passed\n"


@pytest.mark.sweep()
def test_scipys_words_get_ours(world):
    a, context = poisson(6, 5), context_of(world)
    for scipys, ours in {"M": "`mass`", "B": "is mass", "sigma": "is shift", "v0": "is x0"}.items():
        with pytest.raises(spargo.BadInput, match=ours):
            spargo.eigen(a, 2, context=context, **{scipys: mass_matrix(30)})
