"""The hint `fields`, and the block size that coordinates and BSR matrices imply."""

import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import spargo
from spargo._handles import Solver, Vector
from support import elliptic
from support.file_jobs import BAD_INPUT
from support.launch import CPU, SPARGO
from support.public import attempt, context_of, share, solver_for, together
from support.solving import assert_solves
from support.structures import canonical
from support.world import PARTITIONS, refused


def beam(*grid, shuffled=False):
    """The matrix, and each unknown's point and axis. Shuffled, some nodes also lack an unknown."""
    a, nodes = elliptic.elasticity(*grid)
    axes = len(grid)
    points, fields = np.repeat(nodes, axes, 0), np.arange(a.shape[0]) % axes
    kept = np.arange(a.shape[0])
    if shuffled:
        on_rollers = (points[:, 0] < 4) & (points[:, 1] == 0) & (fields == 1)
        kept = kept[~on_rollers]
        kept = kept[np.argsort(fields[kept], kind="stable")]
    return canonical(a[kept][:, kept]), points[kept], fields[kept].astype(float)


def iterations(world, solver, matrix, a):
    b, x = np.ones(a.shape[0], a.dtype), Vector.create(matrix.rows, a.dtype)
    report = world.outcome(solver, world.vector(matrix.rows, b), x)
    assert_solves(a, b, world.gather(x).ravel(), report)
    return report["iterations"]


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, (2, 3)], axes=[2, 3], partition=PARTITIONS)
def test_the_coarse_level_holds_the_rigid_modes_of_labelled_unknowns(world, axes, partition):
    a, points, fields = beam(*{2: (30, 6), 3: (10, 3, 3)}[axes], shuffled=True)
    matrix = world.matrix(a, partition=partition)
    labels, places = world.vector(matrix.rows, fields), world.vector(matrix.rows, points + 1e3)
    arms, unit = points - points.mean(0), np.eye(axes)[fields.astype(int)]
    turns = [
        unit[:, q] * arms[:, p] - unit[:, p] * arms[:, q]
        for p in range(axes)
        for q in range(p + 1, axes)
    ]
    modes = world.vector(matrix.rows, np.column_stack([unit, *turns]))

    def prolongator(*calls):
        solver = Solver.create(matrix.operator, "precond=amg precond.precision=matrix")
        for name, vector in calls:
            solver.call(f"set_{name}", vector)
        iterations(world, solver, matrix, a)
        copy = type(matrix)(solver.call("copy_level", 0, 1))
        return world.gather_matrix(copy).toarray()

    expected = prolongator(("fields", labels), ("near_null_space", modes))
    for calls in (
        [("fields", labels), ("coordinates", places)],
        [("coordinates", places), ("fields", labels)],
        [("coordinates", places), ("fields", labels), ("fields", None), ("fields", labels)],
    ):
        np.testing.assert_allclose(prolongator(*calls), expected, atol=1e-6)


@pytest.mark.sweep(ranks=[1, 2])
def test_fields_alone_are_no_near_null_space(world):
    a = elliptic.poisson(40, 41)
    matrix = world.matrix(a)
    for settings in ("", "precond=amg", "precond=schwarz precond.local=amg"):
        solver = Solver.create(matrix.operator, settings)
        plain = iterations(world, solver, matrix, a)
        solver.set_fields(world.vector(matrix.rows, np.zeros(a.shape[0], np.float32)))
        assert abs(iterations(world, solver, matrix, a) - plain) <= 1
        solver.set_fields(None)
        assert iterations(world, solver, matrix, a) == plain


@pytest.mark.sweep(ranks=[1, 3])
def test_bad_fields_are_refused_on_every_rank_and_change_nothing(world):
    a, points, fields = beam(30, 6)
    matrix = world.matrix(a)
    solver = Solver.create(matrix.operator, "precond=amg")
    solver.set_coordinates(world.vector(matrix.rows, points))
    with refused("`fields` must give each unknown's axis"):
        iterations(world, solver, matrix, a)
    solver.set_fields(world.vector(matrix.rows, fields))
    before = iterations(world, solver, matrix, a)
    for pattern, values in (
        *(("whole numbers", np.r_[fields[:-1], last]) for last in (-1, 0.5, 32, np.nan, 1e300)),
        ("label 3 but not 2", np.r_[fields[:-1], 3]),
        ("label 1 but not 0", fields + 1),
        ("2 axes.* 4 labels", np.r_[fields[:-2], 2, 3]),
        ("2 columns", np.column_stack([fields, fields])),
        ("must be real", fields.astype(complex)),
    ):
        with refused(pattern):
            solver.set_fields(world.vector(matrix.rows, values))
    with refused("size of `fields`"):
        solver.set_fields(world.vector(world.layout(5), np.zeros(5)))
    assert iterations(world, solver, matrix, a) == before
    solver.set_fields(None)
    with refused("`fields` must give each unknown's axis"):
        iterations(world, solver, matrix, a)
    solver.set_coordinates(None)
    assert iterations(world, solver, matrix, a) > before


@pytest.mark.sweep(ranks=[1, 2])
def test_points_of_nodes_go_only_with_fields_that_alternate(world):
    a, points, fields = beam(30, 5)
    nodes, b = share(world, points[::2]), np.ones(a.shape[0])
    plain, labelled = (
        attempt(world, solver_for(world, a, precond="amg", coordinates=nodes, **hints), b)[1]
        for hints in ({}, {"fields": share(world, fields).astype(int)})
    )
    assert labelled["converged"] and abs(labelled["iterations"] - plain["iterations"]) <= 1
    with pytest.raises(spargo.BadInput, match="a point for each unknown, and not for each node"):
        solver_for(world, a, coordinates=nodes, fields=share(world, np.sort(fields)))
    with pytest.raises(spargo.BadInput, match="`fields` has the shape"):
        solver_for(world, a, fields=share(world, fields)[world.rank == 0 :])
    with pytest.raises(spargo.BadInput, match="`fields` must be real"):
        solver_for(world, a, fields=1j * share(world, fields))


@pytest.mark.sweep(ranks=[2])
def test_a_subdomain_gets_the_modes_of_labelled_unknowns(world):
    a, points, fields = beam(60, 3, shuffled=True)
    precond = {"kind": "schwarz", "overlap": "all", "local": "amg", "coarse_size": 50}
    hints = {"coordinates": share(world, points), "fields": share(world, fields)}
    plain, hinted = (
        attempt(world, solver_for(world, a, precond=precond, **given), np.ones(a.shape[0]))[1]
        for given in ({}, hints)
    )
    assert hinted["converged"] and hinted["iterations"] < 0.6 * plain["iterations"]


@pytest.mark.sweep(ranks=[1, 2])
def test_coordinates_and_bsr_imply_the_block_size_in_python(world):
    a, points, _ = beam(12, 2, 2)
    ours, nodes = share(world, a), share(world, points[::3])
    context = together(world)

    def block_size(a, **options):
        matrix = spargo.Solver(a, context=context, **options).matrix
        assert matrix.settings["block_size"] == matrix._rows.block_size
        return matrix._rows.block_size

    blocks = sp.bsr_array(ours, blocksize=(3, 3))
    assert block_size(ours) == 1
    assert block_size(ours, coordinates=nodes) == block_size(blocks) == 3
    assert block_size(blocks, block_size=1) == block_size(ours.tobsr((3, 1))) == 1
    assert block_size(ours if world.rank else blocks) == (3 if world.ranks == 1 else 1)
    listed = share(world, np.arange(a.shape[0]))[::-1]
    assert block_size(blocks, row_indices=listed) == 1
    with pytest.raises(spargo.BadInput, match="only elasticity takes coordinates"):
        block_size(ours, coordinates=nodes[1:])


def solve_files(folder, *words, ranks, status=0, **files):
    for name, values in files.items():
        scipy.io.mmwrite(
            folder / f"{name}.mtx", values[:, None] if values.ndim == 1 else values, precision=17
        )
    flags = [word for name in files if name != "a" for word in (f"--{name}", f"{name}.mtx")]
    words = ("solve", "a.mtx", "--backend", "cpu", "--precond", "amg", "--json", *flags, *words)
    finished = CPU.run(SPARGO, *words, ranks=ranks, cwd=folder, status=status)
    return finished.stderr if status else json.loads(finished.stdout)


@pytest.mark.parametrize(("grid", "ranks"), [((61, 7), 3), ((23, 4, 4), 2), ((23, 4, 4), None)])
def test_coordinates_imply_the_block_size_in_the_command(grid, ranks, tmp_path):
    a, points, _ = beam(*grid)
    b, axes = np.sin(np.arange(a.shape[0])), len(grid)
    flat = np.column_stack([points, np.full((len(points), 3 - axes), 7)])
    files = {"a": a, "rhs": b, "coordinates": flat[::axes], "ranks": ranks}
    named = solve_files(tmp_path, "--set", f"block_size={axes}", **files)
    implied = solve_files(tmp_path, "--output", "x.txt", **files)
    for key in ("iterations", "hierarchy", "relative_residual"):
        assert implied[key] == named[key]
    assert np.linalg.norm(a @ np.loadtxt(tmp_path / "x.txt") - b) < 2e-8 * np.linalg.norm(b)


@pytest.mark.parametrize("ranks", [None, 3])
def test_the_command_takes_fields_with_a_point_for_each_unknown(ranks, tmp_path):
    a, points, fields = beam(61, 7, shuffled=True)
    flat = np.column_stack([points, np.zeros(len(points))])
    plain = solve_files(tmp_path, a=a, ranks=ranks)
    hinted = solve_files(tmp_path, a=a, coordinates=flat, fields=fields, ranks=ranks)
    assert hinted["iterations"] < plain["iterations"] / 1.5


def test_the_command_explains_hints_that_do_not_fit(tmp_path):
    a, points, fields = beam(12, 4)
    for message, files in (
        ("a scalar problem takes no coordinates", {"coordinates": points}),
        ("--coordinates is for elasticity", {"coordinates": points[:17]}),
        ("whole numbers", {"fields": fields / 2}),
        ("a vector of 120 rows is needed", {"fields": fields[1:]}),
        ("one label for each unknown", {"fields": points}),
        ("give only one", {"coordinates": points[::2], "near-null-space": points}),
    ):
        assert message in solve_files(tmp_path, a=a, **files, ranks=2, status=BAD_INPUT)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_a_true_hint_costs_reacting_species_no_iteration(world):
    diffusion = elliptic.finite_volumes(elliptic.checkerboard((40, 40), 8, 1e-4))
    a = sp.kron(diffusion, np.eye(2)) + sp.kron(sp.eye_array(1600), [[1, -1], [-1, 1]])
    a, counts = sp.csr_array(a), []
    a.eliminate_zeros()
    for hints in ({}, {"block_size": 2}, {"fields": share(world, np.arange(3200) % 2)}):
        solver = spargo.Solver(share(world, a), context=context_of(world), precond="amg", **hints)
        solver.solve(share(world, np.ones(3200)))
        counts.append(solver.report["iterations"])
    assert max(counts) <= counts[0] + 1 < 30
