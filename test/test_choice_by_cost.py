"""`auto` takes what costs least, sees through a matrix's disguises, and learns from use. Nothing
here is timed: work is counted in iterations, and in the set-ups that `tried` names."""

import re

import numpy as np
import pytest
import scipy.sparse as sp
import skfem
from scipy.sparse.linalg import splu
from skfem.models.elasticity import lame_parameters, linear_elasticity

import family
import spargo
from support.elliptic import checkerboard, elasticity, finite_volumes, poisson, rough
from support.public import attempt, context_of, joined, share, solver_for
from support.solving import HAS_DIRECT, each, needs_direct, on_a_cpu
from support.structures import canonical, shuffled


def wanted_x(a):
    return np.random.default_rng(0).standard_normal(a.shape[0])


def solved(world, a, error=1e-5, **settings):
    """The report, after a check of x itself."""
    x, report = attempt(world, solver_for(world, a, **settings), a @ wanted_x(a))
    assert report["converged"], report["tried"]
    assert np.linalg.norm(x - wanted_x(a)) <= error * np.linalg.norm(x), report["tried"]
    return report


def choice(report):
    return report["method"], report["precond"]


def wasted_iterations(report):
    return sum(map(int, re.findall(r" at \S+ after (\d+)", report["tried"])))


def edges_across(report):
    return int(re.search(r"about (\d+) edges", report["tried"])[1])


def member(name, rows):
    return family.member(name, rows, seed=3).a


@pytest.mark.sweep(ranks=[1, 3])
@each(grid=[(3000,), (70, 70), (17, 17, 17)])
def test_random_walks_measure_a_mesh(world, grid):
    solver = solver_for(world, poisson(*grid))
    solver.set_up()
    assert 1 / 3 < edges_across(solver.report) / (grid[0] * len(grid) ** 0.5) < 3


@pytest.mark.sweep(ranks=on_a_cpu)
def test_multigrid_is_for_large_elliptic_matrices(world):
    large = rough(200, 200)
    assert choice(solved(world, large)) == ("cg", "amg")
    assert solved(world, canonical(large + sp.diags_array(large.diagonal())))["precond"] == "jacobi"
    assert solved(world, rough(9, 9, 9))["precond"] in ("jacobi", "ic")


@pytest.mark.full
@pytest.mark.sweep(ranks=on_a_cpu)
def test_case_61_no_cliff_in_size(world):
    for side in 316, 317:
        a = finite_volumes(checkerboard((side, side), 20, 1e4))
        chosen, named = (solved(world, a, 1e-4, precond=each) for each in ("auto", "amg"))
        assert chosen["precond"] == "amg" and chosen["iterations"] == named["iterations"] <= 20


@pytest.mark.sweep(ranks=[1, 3])
def test_case_61_coordinates_count_at_any_size(world):
    a, points = elasticity(12, 6)
    first = 2 * len(share(world, points))
    rows = np.split(np.arange(a.shape[0]), np.cumsum(world.communicator.allgather(first)))
    context = solver_for(world, a).context
    matrix = spargo.Matrix(a[rows[world.rank]], context=context, block_size=2)
    reports = []
    for hints in {}, {"coordinates": share(world, points)}:
        solver = spargo.Solver(matrix, precond="amg", precond_coarse_size=20, **hints)
        solver.solve(np.ones(first))
        reports.append(solver.report["iterations"])
    assert reports[1] < reports[0]
    solver = spargo.Solver(matrix, coordinates=share(world, points))
    solver.set_up()
    assert "is elliptic" in solver.report["tried"]


@pytest.mark.large
@pytest.mark.sweep(ranks=on_a_cpu)
@each(spread=["alternate", "random"])
def test_case_61_scaling_hides_no_laplacian(world, spread):
    a = poisson(151, 151)
    scales = 1 + np.arange(a.shape[0]) % 2 / 10
    if spread == "random":
        scales = 10 ** np.random.default_rng(1).uniform(-0.5, 0.5, a.shape[0])
    scaled = canonical(sp.diags_array(scales) @ a @ sp.diags_array(scales))
    assert choice(solved(world, scaled, error=1e-4)) == choice(solved(world, a, error=1e-4))
    plain, hidden = (solved(world, each, precond="amg")["iterations"] for each in (a, scaled))
    assert hidden <= plain + 4


def with_identity_rows(a):
    """Their columns stay."""
    fixed = np.arange(a.shape[0]) < 150
    return sp.diags_array(~fixed * 1.0) @ a + sp.diags_array(fixed * 1.0)


def disguised(a, disguise):
    if disguise == "negative":
        return -a
    if disguise == "identity rows":
        return with_identity_rows(a)
    if disguise == "negative, with identity rows":
        return with_identity_rows(-a)
    a = a.copy()
    a.data *= 1 + 1e-12 * np.random.default_rng(0).standard_normal(a.nnz)
    return a


@pytest.mark.large
@pytest.mark.sweep(
    ranks=[1, 3], precond=lambda backend: ["auto" if backend.name == "cpu" else "amg", "jacobi"]
)
def test_case_62_a_disguise_changes_nothing(world, precond):
    a = rough(150, 150) if precond != "jacobi" else rough(6, 5, 30)
    plain = solved(world, a, 1e-4, precond=precond)
    for disguise in "negative", "identity rows", "negative, with identity rows", "asymmetric":
        report = solved(world, canonical(disguised(a, disguise)), 1e-4, precond=precond)
        assert choice(report) == choice(plain) and report["method"] == "cg", disguise
        assert report["iterations"] <= 1.2 * plain["iterations"] + 2, disguise


@pytest.mark.sweep(ranks=[1, 3])
def test_case_63_a_graph_with_hubs_gets_no_levels(world):
    report = solved(world, world.built_once(member, "powerlaw", 30000), error=1e-3)
    assert report["precond"] in ("jacobi", "ic") and not wasted_iterations(report)
    assert "amg" not in report["tried"]


@pytest.mark.full
@pytest.mark.sweep(ranks=on_a_cpu)
def test_case_63_levels_that_grow_dense_are_abandoned(world):
    """Most rows are of a mesh, which calls for multigrid."""
    a = canonical(sp.block_diag([poisson(300, 300), member("powerlaw", 70000)]))
    assert "amg: too dear to set up" in solved(world, a, error=1e-3)["tried"]


def interior_point(n=1000, m=500):
    rng = np.random.default_rng(0)
    hessian = poisson(n) + sp.diags_array(10 ** rng.uniform(-6, 6, n))
    rows = np.repeat(np.arange(m), 3)
    columns = (2 * rows + rng.integers(30, size=3 * m)) % n
    jacobian = sp.csr_array((rng.standard_normal(3 * m), (rows, columns)), (m, n))
    return sp.block_array([[-hessian, jacobian.T], [jacobian, 1e-8 * sp.eye_array(m)]])


def random_sparse(n=800):
    return sp.random_array((n, n), density=5 / n, rng=np.random.default_rng(1)) + sp.eye_array(n)


@pytest.mark.sweep(ranks=on_a_cpu)
@each(name=["roads", "diffusion3d", "powerlaw"])
def test_a_scattered_partition_hides_no_shape(world, name):
    a = shuffled(member(name, 4000))
    solver, alone = solver_for(world, a), spargo.Solver(a)
    solver.set_up()
    alone.set_up()
    assert edges_across(solver.report) == edges_across(alone.report)


FOR_FACTORS = {
    "interior point": interior_point,
    "plate": lambda: member("plate", 25000),
    "helmholtz": lambda: member("helmholtz2d", 10000),
    "random": random_sparse,
    "power flow": lambda: shuffled(member("roads", 1000)),
}


@needs_direct
@pytest.mark.sweep(ranks=on_a_cpu, system=list(FOR_FACTORS))
def test_case_64_hard_systems_reach_the_direct_solver_soon(world, system):
    """A factorisation of these costs some hundreds of iterations of Jacobi."""
    a = canonical(world.built_once(FOR_FACTORS[system]))
    b = np.random.default_rng(0).standard_normal(a.shape[0])
    x, report = attempt(world, solver_for(world, a), b)
    assert report["converged"] and report["precond"] == "direct", report["tried"]
    assert np.linalg.norm(x - splu(a.tocsc()).solve(b)) <= 1e-6 * np.linalg.norm(x)
    assert wasted_iterations(report) <= (0 if system in ("interior point", "power flow") else 500)


@needs_direct
@pytest.mark.sweep(ranks=lambda backend: on_a_cpu(backend)[1:])
def test_case_64_a_scattered_network_gets_no_levels(world):
    report = solved(world, shuffled(member("roads", 10000)))
    assert report["precond"] == "direct" and "amg" not in report["tried"], report["tried"]


def rubber(*cells):
    """Quadratic triangles or tetrahedra, clamped on one side, with a Poisson ratio of 0.499."""
    ticks = [np.linspace(0, 1, count + 1) for count in cells]
    mesh = (skfem.MeshTri if len(cells) == 2 else skfem.MeshTet).init_tensor(*ticks)
    element = skfem.ElementTriP2() if len(cells) == 2 else skfem.ElementTetP2()
    basis = skfem.Basis(mesh, skfem.ElementVector(element), intorder=2)
    a = linear_elasticity(*lame_parameters(1, 0.499)).assemble(basis)
    axes = len(cells)
    points = basis.doflocs.T[::axes]
    nodes = np.lexsort(points.T[::-1])
    nodes = nodes[points[nodes, 0] > 0]
    free = (axes * nodes[:, None] + np.arange(axes)).ravel()
    return canonical((a + a.T)[free][:, free] / 2), points[nodes]


@needs_direct
@pytest.mark.sweep(ranks=on_a_cpu, cells=[(24, 24), (5, 5, 5)])
@each(has_coordinates=[False, True])
def test_case_64_a_nearly_incompressible_solid_gets_no_levels(world, cells, has_coordinates):
    """Here their set-up alone costs as much as the factors."""
    a, points = world.built_once(rubber, *cells)
    axes = len(cells)
    rows = share(world, np.arange(a.shape[0]).reshape(-1, axes)).ravel()
    matrix = spargo.Matrix(a[rows], context=context_of(world), block_size=axes)
    solver = spargo.Solver(matrix, coordinates=share(world, points) if has_coordinates else None)
    x, report = joined(world, solver.solve(np.ones(len(rows)))), solver.report
    assert np.linalg.norm(a @ x - 1) <= 1e-8 * len(x) ** 0.5
    assert report["precond"] == "direct" and "amg" not in report["tried"], report["tried"]
    assert wasted_iterations(report) <= (0 if world.ranks == 1 else 250)


@needs_direct
@pytest.mark.sweep(ranks=on_a_cpu)
def test_case_64_one_failure_is_enough_where_factors_cost_little_more(world):
    report = solved(world, canonical(random_sparse(2500)))
    assert report["precond"] == "direct" and "ilut" not in report["tried"], report["tried"]


@pytest.mark.full
@pytest.mark.sweep(ranks=lambda backend: on_a_cpu(backend)[:1])
def test_multigrid_is_not_given_up_on_a_plateau(world):
    """The residual stands still from about the 13th iteration to the 20th."""
    roads = family.member("roads", 10**6, seed=1)
    _, report = attempt(world, solver_for(world, roads.a), roads.b)
    assert report["converged"] and report["precond"] == "amg", report["tried"]


@needs_direct
@pytest.mark.sweep(ranks=on_a_cpu)
def test_a_dear_factorisation_yields_after_its_analysis(world):
    """Zeros on the diagonal suggest one, but this graph has no small separators."""
    a = member("powerlaw", 12000)
    a = canonical(sp.block_diag([a + sp.eye_array(12000), [[0, 1], [1, 0]]]))
    report = solved(world, a)
    assert "direct: too dear to set up" in report["tried"] and report["precond"] != "direct"


@needs_direct
@pytest.mark.sweep(ranks=[1, 3])
def test_a_consistent_singular_system_gets_its_null_pivots_replaced(world):
    part = poisson(12, 13, fixed=False)
    a = canonical(sp.block_diag([part, -part, [[0, 1], [1, 0]]]))
    b = a @ wanted_x(a)
    x, report = attempt(world, solver_for(world, a), b)
    assert report["converged"] and np.linalg.norm(b - a @ x) <= 1e-8 * np.linalg.norm(b)
    assert np.linalg.norm(x) < 100 * np.linalg.norm(wanted_x(a))


@pytest.mark.sweep(ranks=on_a_cpu)
@each(together=[False, True])
def test_many_right_hand_sides_repay_a_dearer_set_up(world, together):
    a = (rough if world.ranks == 1 else poisson)(40, 40)  # whose first solve needs no levels
    wanted = np.random.default_rng(0).standard_normal((a.shape[0], 60))
    b, solver = share(world, a @ wanted), solver_for(world, a)
    solver.solve(b[:, 0])
    first = solver.report["precond"], solver.report["iterations"]
    x = solver.solve(b) if together else np.column_stack([solver.solve(each) for each in b.T])
    assert first[0] in ("jacobi", "ic") and solver.report["precond"] in ("amg", "direct")
    assert solver.report["iterations"] < first[1] / 4 and "repay" in solver.report["setup_reason"]
    assert np.linalg.norm(joined(world, x) - wanted) <= 1e-5 * np.linalg.norm(wanted)


@pytest.mark.sweep(ranks=on_a_cpu)
def test_a_zero_pivot_only_skips_a_try(world):
    a = sp.block_diag([[[1.0, 1, 0], [1, 1, 1], [0, 2, 1]], member("helmholtz3d", 1000)])
    assert "ilu: could not be set up" in solved(world, canonical(a))["tried"]


@pytest.mark.sweep(ranks=[1, 3])
def test_cg_under_a_named_preconditioner_is_given_time(world):
    a = member("plate", 3000)
    _, report = attempt(world, solver_for(world, a, precond="jacobi"), np.ones(a.shape[0]))
    assert report["converged"] and not wasted_iterations(report)


@pytest.mark.large
@pytest.mark.sweep(ranks=on_a_cpu, precond=["amg", *["direct"] * HAS_DIRECT])
def test_a_monitor_ends_a_long_set_up(world, precond):
    a = poisson(34, 34, 34) if precond == "direct" else world.built_once(member, "powerlaw", 120000)
    solver, b = solver_for(world, a, precond=precond), share(world, np.ones(a.shape[0]))
    with pytest.raises(spargo.NotConverged) as failure:
        solver.solve(b, monitor=lambda *_: world.rank == world.ranks - 1)
    assert failure.value.report["reason"] == "interrupted" and not failure.value.x.any()
    assert not failure.value.report["setups"]
