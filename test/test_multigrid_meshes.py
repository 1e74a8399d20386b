"""What multigrid does for real meshes: each stage against its definition, and what it saves."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import splu

import applications
import family
import spargo
from support.elliptic import convection, elasticity, finite_volumes, poisson, rigid_modes, rough
from support.meshes import bar, flattened, quadratic
from support.public import attempt, context_of, joined, share
from support.solving import each
from support.structures import canonical, shuffled, unstructured


def nodes_of(world, whole, size):
    """This rank's rows, in whole nodes."""
    return whole[share(world, np.arange(whole.shape[0]).reshape(-1, size)).ravel()]


def solver_on(world, a, points=None, **settings):
    size = 1 if points is None else points.shape[1]
    ours = nodes_of(world, sp.csr_array(a), size)
    matrix = spargo.Matrix(ours, context=context_of(world), block_size=size)
    hints = {} if points is None else {"coordinates": share(world, points)}
    return spargo.Solver(matrix, **{"precond": "amg"} | hints | settings)


def levels(world, a, points=None, hints=None, **precond):
    precond = {"kind": "amg", "precision": "matrix", **precond}
    solver = solver_on(world, a, points, method="none", precond=precond, **(hints or {}))
    solver.set_up()
    return solver


def level(world, solver, number, which="matrix"):
    return joined(world, solver.level(number, which).to_scipy())


def iterations(world, a, points=None, **settings):
    """After a check of x itself."""
    size = 1 if points is None else points.shape[1]
    solver, b = solver_on(world, a, points, **settings), np.cos(np.arange(a.shape[0]) ** 2)
    x = joined(world, solver.solve(nodes_of(world, b, size)))
    assert np.linalg.norm(x - splu(sp.csc_array(a)).solve(b)) <= 1e-5 * np.linalg.norm(x)
    return solver.report["iterations"]


def assert_close(actual, expected, tolerance=1e-10):
    assert abs(actual - expected).max() <= tolerance * abs(expected).max()


def with_unit_diagonal(size, seed):
    """Symmetric, with two rows that are too long for tiles, and some tiny entries."""
    rng = np.random.default_rng(seed)
    upper = sp.triu(unstructured(np.float32, size), 1).tolil()
    upper[0, 1::7] = upper[5, 6::9] = 1
    upper = sp.csr_array(upper)
    upper.data = -np.float32(10 ** rng.uniform(-9, -2, upper.nnz))
    return canonical((upper + upper.T + sp.eye_array(size)).astype(float))


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1], precision=["half", "single"], twin=["csr", "tiles"])
def test_a_smoother_multiplies_by_halves_only_if_asked_also_after_a_refresh(world, precision, twin):
    """On a lone level, the four steps give a cubic in A."""
    size, precond = 3000, {"kind": "amg", "coarse_size": 3000, "coarse": "none", "sweeps": 2}
    matrix = spargo.Matrix(with_unit_diagonal(size, 1), context=context_of(world), format=twin)
    precond |= {"precision": precision, "smoother": "chebyshev"}
    solver = spargo.Solver(matrix, method="none", precond=precond, reuse="refresh")
    x = np.cos(np.arange(size) ** 2)
    for seed in (1, 2):
        matrix.update(a := with_unit_diagonal(size, seed))
        z = solver.preconditioner @ x
        rounded = a.copy()
        rounded.data = a.data.astype(np.float16).astype(float)
        misfits = {}
        for name, values in (("half", rounded), ("single", a)):
            image = values @ x
            basis = np.column_stack([x, image, values @ image, values @ (values @ image)])
            misfit = basis @ np.linalg.lstsq(basis, z)[0] - z
            misfits[name] = np.linalg.norm(misfit) / np.linalg.norm(z) / np.finfo(np.float32).eps
        assert misfits.pop(precision) < 2 and misfits.popitem()[1] > 10


def solid(kind):
    """A matrix and its nodes' points. The zeros of `bricks` are not stored, so it has no blocks."""
    if kind == "tetrahedra":
        system = applications.cantilever(bar(7, 3, 3))
        return system.matrix, system.coordinates
    a, points = elasticity(12, 7)
    if kind == "blocks":
        return sp.bsr_array(a, blocksize=(2, 2)).tocsr(), points
    a.eliminate_zeros()
    return a, points


SOLIDS = ["tetrahedra", "blocks", "bricks"]


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], problem=["constant", "complex", *SOLIDS])
def test_an_energy_sweep_is_a_projected_jacobi_step(world, problem):
    a, points, hints, modes = rough(16, 17), None, None, np.ones((272, 1))
    if problem == "complex":
        modes = np.exp(1j * np.arange(272.0) ** 2)[:, None]
        a = canonical(a.multiply(modes).multiply(modes.T.conj()))
        hints = {"near_null_space": share(world, modes)}
    elif problem in SOLIDS:
        a, points = solid(problem)
        modes = rigid_modes(points)
    solvers = [levels(world, a, points, hints, coarsening="aggregation")]
    solvers += [levels(world, a, points, hints, energy_sweeps=sweeps) for sweeps in (0, 1)]
    t, before, after = (level(world, solver, 0, "prolongator") for solver in solvers)
    scaled = level(world, solvers[0], 0)
    coarse = t.conj().T @ (modes * abs(a.diagonal())[:, None] ** 0.5)
    gradient, expected = (scaled @ before).toarray(), np.zeros(before.shape, before.dtype)
    for row, columns in enumerate(np.split(before.indices, before.indptr[1:-1])):
        b = coarse[columns]
        weighed = b / abs(b) ** 2 if b.shape[1] == 1 else b
        g = gradient[row, columns]
        expected[row, columns] = g - g @ b @ np.linalg.pinv(weighed.conj().T @ b) @ weighed.conj().T
    change = (before - after).toarray()
    step = np.vdot(expected, change).real / np.vdot(expected, expected).real
    assert 0.3 < step < 1
    assert_close(change, step * expected, 1e-6)
    assert (after.conj().T @ scaled @ after).trace().real < (
        before.conj().T @ gradient
    ).trace().real


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], problem=[*SOLIDS, "quadratic"], precision=["matrix", "single"])
def test_products_in_blocks_give_the_galerkin_levels_also_after_a_refresh(
    world, problem, precision
):
    if problem == "quadratic":
        system = applications.cantilever(quadratic(bar(5, 2, 2)))
        a, points = system.matrix, system.coordinates
    else:
        a, points = solid(problem)
    solver = levels(world, a, points, precision=precision, coarse_size=12)
    solver.configure(reuse="refresh")
    for stiffer in 1, 2:
        values = sp.csr_array(a, copy=True)
        values.setdiag(a.diagonal() * np.linspace(1, stiffer, a.shape[0]))
        solver.matrix.update(nodes_of(world, values, points.shape[1]))
        solver.set_up()
        assert solver.report["levels"] >= 3
        for k in range(solver.report["levels"] - 1):
            p, r = (level(world, solver, k, which) for which in ("prolongator", "restrictor"))
            assert_close(r, p.T, 1e-6)
            product = (r @ level(world, solver, k) @ p).toarray()
            used = product.diagonal() > 0
            sizes = product.diagonal()[used] ** 0.5
            assert_close(
                level(world, solver, k + 1).toarray()[np.ix_(used, used)],
                product[np.ix_(used, used)] / np.outer(sizes, sizes),
                1e-10 if precision == "matrix" else 1e-3,
            )


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3])
def test_the_petrov_galerkin_restrictor_is_the_prolongator_of_the_adjoint(world):
    a = convection(17, 18, wind=3)
    ours, adjoints = levels(world, a), levels(world, canonical(a.T))
    restrictor = level(world, ours, 0, "restrictor")
    assert_close(restrictor, level(world, adjoints, 0, "prolongator").T)
    assert abs(restrictor - level(world, ours, 0, "prolongator").T).max() > 0.05


@pytest.mark.sweep(ranks=[(1, 3)])
def test_petrov_galerkin_levels_survive_diagonals_that_cancel(world):
    a = applications.cell_centred(bar(32, 8, 8, jitter=0.3), diffusivity=1e-4, speed=1).matrix
    assert iterations(world, a, method="bicgstab") <= 22


@pytest.mark.sweep(ranks=[(1, 3)])
def test_petrov_galerkin_levels_save_iterations_in_a_vortex(world):
    a = family.member("convection2d", 15000, seed=1).a
    assert iterations(world, a) < 0.6 * iterations(world, a, precond_coarsening="aggregation")


@pytest.mark.large
@pytest.mark.sweep()
def test_auto_falls_back_to_unsmoothed_levels(world):
    """Settings that spoil the levels stand in for ones that prove unstable."""
    a = family.member("convection2d", 60000, seed=1).a
    settings = {
        "precond_restriction": "galerkin",
        "precond_memory": 2e7,
        "precond_strength": 1,
        "max_iterations": 600,
    }
    solver = solver_on(world, a, precond="auto", **settings)
    _, report = attempt(world, solver, np.ones(a.shape[0]))
    assert "amg(unsmoothed)" in report["tried"], report["tried"]


@pytest.mark.kernels
@pytest.mark.sweep(problem=[applications.conduction, applications.cantilever])
def test_quadratic_elements_coarsen_to_the_linear_ones(world, problem):
    """Nodes at the bar's edges lie in few elements, and may stay vertices."""
    mesh = bar(6, 5, 5)
    linear, system = problem(mesh), problem(applications.with_midpoints(mesh))
    a, size = system.matrix, linear.matrix.shape[0] // len(mesh.points)
    p = level(world, levels(world, a, system.coordinates), 0, "prolongator")
    free = abs(linear.matrix).sum(axis=1).A1 != 1
    assert free.sum() <= p.shape[1] < 1.25 * free.sum()
    corners = np.random.default_rng(0).random(free.shape) * free
    ends, _ = applications.edges_of(mesh)
    at_nodes = corners.reshape(-1, size)
    wanted = np.vstack([at_nodes, at_nodes[ends].mean(axis=1)]).ravel() * a.diagonal() ** 0.5
    coarse = (p.toarray() == 1).T @ wanted
    assert np.mean(abs(p @ coarse - wanted) < 1e-9) > (0.99 if size > 1 else 0.9)


@pytest.mark.sweep(ranks=[(1, 3)])
def test_quadratic_solids_get_sparse_levels_unless_their_nodes_are_misplaced(world):
    mesh = quadratic(bar(12, 4, 4))
    a = applications.cantilever(mesh).matrix
    misplaced = mesh.points + np.random.default_rng(0).normal(0, 0.2, mesh.points.shape)

    def transfer_entries(points, choice):
        return level(world, levels(world, a, points, quadratic=choice), 0, "prolongator").nnz

    assert transfer_entries(mesh.points, "auto") < transfer_entries(mesh.points, "no") / 2
    assert transfer_entries(misplaced, "yes") == transfer_entries(misplaced, "no")
    assert iterations(world, a, mesh.points) <= 45


@pytest.mark.sweep(ranks=[1, 3])
def test_other_elements_are_not_taken_for_quadratic_ones(world):
    biquadratic = sp.lil_array((25, 25))
    for first in range(0, 23, 2):
        biquadratic[first : first + 3, first : first + 3] = 1
    pattern = sp.kron(biquadratic, biquadratic)
    for a in (
        applications.conduction(bar(12, 4, 4)).matrix,
        canonical(sp.diags_array(pattern.sum(axis=1) + 0.01) - pattern),
    ):
        found, refused = (levels(world, a, quadratic=choice) for choice in ("auto", "no"))
        assert_close(level(world, found, 0, "prolongator"), level(world, refused, 0, "prolongator"))


def bilinear(side, anisotropy):
    mass = sp.diags_array([1 / 6, 4 / 6, 1 / 6], offsets=[-1, 0, 1], shape=(side, side))
    stiffness = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    return canonical(anisotropy * sp.kron(stiffness, mass) + sp.kron(mass, stiffness))


@pytest.mark.kernels
@pytest.mark.sweep()
def test_flat_tetrahedra_get_a_wide_prolongator_and_aligned_bricks_do_not(world):
    a = applications.conduction(flattened(bar(40, 12, 12, jitter=0.3), 5)).matrix
    assert iterations(world, a) < iterations(world, a, precond_wide="no")
    for anisotropy in 1e-3, 1e-2:
        bricks = bilinear(100, anisotropy)
        assert iterations(world, bricks) <= iterations(world, bricks, precond_wide="no") + 2 <= 24


@pytest.mark.sweep(ranks=[(1, 3)])
def test_only_a_first_level_of_long_rows_is_smoothed_by_fsai(world):
    def smoothers(a, points=None):
        parts = levels(world, a, points, coarse_size=12).parts
        return [part["kind"] for part in parts if part["path"] == "precond.smoother"]

    first, *others = smoothers(*solid("tetrahedra"))
    assert first == "fsai" and {*others, *smoothers(poisson(9, 9, 9))} == {"chebyshev"}


@pytest.mark.large
@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 3)], contrast=[1e2, 1e6])
def test_case_59_the_precision_follows_from_the_matrix(world, contrast):
    odd = np.arange(120) // 8 % 2
    a = finite_volumes(np.where(np.outer(odd, odd), contrast, 1.0))
    found, double = (levels(world, a, precision=choice) for choice in ("auto", "matrix"))
    assert level(world, found, 0).dtype == (np.float32 if contrast < 1e3 else np.float64)
    assert level(world, double, 0).dtype == np.float64
    assert iterations(world, a) <= 1.5 * iterations(world, a, precond_precision="matrix")


def reordered(points, order):
    """The unknowns that stay, in their new order."""
    unknowns = np.arange(points.size)
    if order == "by component":
        return unknowns.reshape(-1, 2).T.ravel()
    if order == "shuffled":
        return np.random.default_rng(0).permutation(unknowns)
    on_roller = (points[:, 1] == 0) & (points[:, 0] % 3 > 0)
    return np.delete(unknowns, 2 * np.flatnonzero(on_roller) + 1)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 3)], order=["by component", "rollers", "shuffled"])
def test_case_60_unknowns_may_be_in_any_order(world, order):
    """Only `fields` can tell the components of shuffled unknowns."""
    a, points = elasticity(60, 30)
    a = sp.bsr_array(a, blocksize=(2, 2)).tocsr()
    kept = reordered(points, order)
    moved, fields = a[kept][:, kept], {"fields": share(world, kept % 2)}
    usual = iterations(world, a)
    assert iterations(world, moved, **fields) <= 2 * usual
    assert order == "shuffled" or iterations(world, moved) <= 2 * usual
    located = iterations(world, moved, **fields, coordinates=share(world, points[kept // 2]))
    assert located <= 2 * iterations(world, a, points)


@pytest.mark.sweep(ranks=[(1, 3)])
def test_fields_with_coordinates_keep_the_levels_of_a_solid_sparse(world):
    system = applications.cantilever(bar(24, 7, 7))
    unknowns = np.arange(system.matrix.shape[0])
    hints = {"fields": unknowns % 3, "coordinates": system.coordinates[unknowns // 3]}
    solver = levels(world, system.matrix, hints={key: share(world, hints[key]) for key in hints})
    assert 1 < solver.report["operator_complexity"] < 2.5


@pytest.mark.sweep(ranks=[1, 3])
def test_identity_rows_may_keep_their_columns_under_fsai(world):
    mesh = bar(16, 4, 4)
    floating = applications.cantilever(mesh._replace(points=mesh.points + 1)).matrix
    is_free = np.repeat(mesh.points[:, 0] > 0, 3) * 1.0
    free, fixed = sp.diags_array(is_free), sp.diags_array(1 - is_free)
    kept, zeroed = (canonical(free @ floating @ right + fixed) for right in (free + fixed, free))
    counts = [iterations(world, a, precond_smoother="fsai") for a in (kept, zeroed)]
    assert counts[0] <= 1.5 * counts[1]


@pytest.mark.sweep(ranks=[(1, 3)])
@each(has_points=[False, True])
def test_a_solid_that_hangs_on_a_soft_layer_is_not_left_turned(world, has_points):
    mesh = bar(16, 5, 5)
    is_soft = abs(mesh.points[mesh.cells, 0].mean(axis=1) - 1.125) < 0.125
    whole, softer = (
        applications.cantilever(mesh._replace(material=2 * marks.astype(np.int32))).matrix
        for marks in (is_soft & False, is_soft)
    )
    a = canonical(softer - (whole - softer) * (0.1 - 1e-7) / 0.9)
    wanted = np.repeat(np.sin(2 * mesh.points[:, 0]), 3)
    solver = solver_on(world, a, mesh.points if has_points else None)
    x = joined(world, solver.solve(nodes_of(world, a @ wanted, 3 if has_points else 1)))
    assert abs(x - wanted).max() < 1e-4


@pytest.mark.sweep(ranks=[3, 4], problem=["symmetric", "convective", "solid"])
def test_ranks_find_the_levels_of_one_however_the_rows_are_scattered(world, problem):
    a, points = solid("tetrahedra") if problem == "solid" else (rough(30, 30), None)
    if points is None:
        a = shuffled(convection(30, 30) if problem == "convective" else a)
    settings = {"precision": "matrix", "smoother": "chebyshev", "coarse_size": 200}
    context = spargo.Context(backend=world.backend.setting, threads=1)
    alone = spargo.Solver(
        a, context=context, coordinates=points, precond={"kind": "amg"} | settings
    )
    alone.set_up()
    expected = alone.level(0, "prolongator").to_scipy()
    found = level(world, levels(world, a, points, **settings), 0, "prolongator")
    assert_close(found, expected, 1e-10 if points is None else 0.1)
