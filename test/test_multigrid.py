"""precond=amg: the problems that it must solve in few iterations, its settings and its report."""

import json
import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from spargo._handles import Context, Layout, Matrix, Solver, Vector
from support import elliptic
from support.elliptic import checkerboard, finite_volumes, poisson, rigid_modes, rough
from support.file_forms import index_of
from support.launch import BUILD, CPU, CUDA, SPARGO
from support.solving import assert_solves, each
from support.structures import canonical, power_law
from support.world import PARTITIONS, SCALARS, choices_of, in_type, random_values, refused


def iterations_for(world, a, settings="", b=None, **options):
    b = np.ones(a.shape[0], a.dtype) if b is None else b
    x, report = world.solve(a, b, f"precond=amg {settings}", **options)
    assert_solves(a, b, x, report)
    assert report["levels"] > 1 and report["tried"].count("amg") <= 1
    return report["iterations"]


def solved(world, solver, matrix, a):
    b, x = np.ones(a.shape[0], a.dtype), Vector.create(matrix.rows, a.dtype)
    report = world.outcome(solver, world.vector(matrix.rows, b), x)
    assert_solves(a, b, world.gather(x).ravel(), report)
    return report


def levels_of(solver, key):
    return [solver.level_report(level)[key] for level in range(solver.report["levels"])]


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS, partition=PARTITIONS)
def test_every_type_and_partition(world, scalar, partition):
    a = rough(21, 22, 23)
    upper = sp.triu(a, 1) * in_type(np.exp(0.01j), scalar)
    a = canonical(upper + upper.T.conj() + sp.diags_array(a.diagonal())).astype(scalar)
    b = random_values(a.shape[0], scalar)
    assert iterations_for(world, a, "method=cg", b, partition=partition) <= 20


@pytest.mark.kernels
@pytest.mark.sweep(
    ranks=[1, 2],
    cycle=choices_of("precond.cycle"),
    smoother=["chebyshev", "l1_jacobi", "sgs", "ilu"],
)
@each(precision=choices_of("precond.precision"))
def test_every_cycle_and_smoother(world, cycle, smoother, precision):
    settings = f"precond.cycle={cycle} precond.smoother={smoother} precond.precision={precision}"
    assert iterations_for(world, rough(90, 91), settings) <= (25 if cycle == "v" else 20)


@pytest.mark.large
@pytest.mark.sweep()
def test_more_work_in_a_cycle_saves_iterations(world):
    a = rough(200, 201)
    by_sweeps = [iterations_for(world, a, f"precond.sweeps={sweeps}") for sweeps in (1, 2, 3, 12)]
    assert (np.diff(by_sweeps) < 0).all()
    assert all(iterations_for(world, a, f"precond.cycle={cycle}") < by_sweeps[1] for cycle in "wk")


def random_jumps(grid):
    return np.where(np.random.default_rng(0).random(grid) < 0.5, 1e3, 1)


HARD = {
    "anisotropic": lambda grid: finite_volumes(np.ones(grid), (1, 100, 1)),
    "planes": lambda grid: finite_volumes(np.ones(grid), (100, 1, 100)),
    "jumps": lambda grid: finite_volumes(checkerboard(grid, 7, 1e3)),
    "random jumps": lambda grid: finite_volumes(random_jumps(grid)),
    "both": lambda grid: finite_volumes(checkerboard(grid, 9, 1e3), (1, 100, 1)),
}


@pytest.mark.sweep(ranks=[(1, 3)], problem=list(HARD), grid=[(200, 200), (34, 34, 34)])
def test_anisotropy_and_jumps(world, problem, grid):
    assert iterations_for(world, world.built_once(HARD[problem], grid)) <= 45


@pytest.mark.sweep(ranks=[(1, 2)], method=["auto", "bicgstab", "gmres"], wind=[0.5, 2, 10, 1000])
def test_convection(world, method, wind):
    a = elliptic.convection(120, 15, 16, wind=wind)
    assert iterations_for(world, a, f"method={method}") <= 40


@pytest.mark.sweep()
def test_a_negative_definite_matrix_takes_the_same_iterations(world):
    a = rough(60, 61)
    assert iterations_for(world, -a, "method=gmres") == iterations_for(world, a, "method=gmres")


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 3)], axes=[2, 3])
def test_rigid_body_modes_help_a_beam(world, axes):
    a, points = elliptic.elasticity(*{2: (120, 15), 3: (42, 7, 7)}[axes])
    rows = Layout.create(world.context, a.shape[0], axes)
    matrix = Matrix.create(rows, rows, a.dtype)
    world.assemble(matrix, a)
    solver = Solver.create(matrix.operator, "method=cg precond=amg")
    plain = solved(world, solver, matrix, a)["iterations"]
    nodes = Layout.from_count(world.context, rows.local_size // axes)
    solver.set_coordinates(world.vector(nodes, points + 1e6))
    rigid = solved(world, solver, matrix, a)["iterations"]
    assert rigid <= min(25, plain / 1.5)
    solver.set_near_null_space(world.vector(rows, rigid_modes(points)))
    assert abs(solved(world, solver, matrix, a)["iterations"] - rigid) <= 2
    solver.set_near_null_space(None)
    assert solved(world, solver, matrix, a)["iterations"] == plain


@pytest.mark.sweep(ranks=[(1, 4)], axes=[2, 3])
def test_the_block_size_is_detected_even_where_ranks_split_a_node(world, axes):
    a, _ = elliptic.elasticity(*{2: (41, 42), 3: (13, 14, 14)}[axes])
    counts = []
    for block_size in (1, axes):
        rows = Layout.create(world.context, a.shape[0], block_size)
        matrix = Matrix.create(rows, rows, a.dtype)
        world.assemble(matrix, a)
        solver = Solver.create(matrix.operator, "precond=amg")
        counts.append(solved(world, solver, matrix, a)["iterations"])
        assert all(size % axes == 0 for size in levels_of(solver, "rows"))
    assert abs(counts[0] - counts[1]) <= (3 if world.ranks > 1 else 0)


@pytest.mark.sweep(ranks=[(1, 2)], scalar=[np.float64, np.complex128])
def test_a_near_null_vector_undoes_a_change_of_variables(world, scalar):
    plain = poisson(70, 71)
    weights = random_values(plain.shape[0], scalar)
    a = canonical(sp.diags_array(weights.conj()) @ plain @ sp.diags_array(weights))
    matrix = world.matrix(a)
    solver = Solver.create(matrix.operator, "method=cg precond=amg")
    solver.set_near_null_space(world.vector(matrix.rows, 1 / weights))
    assert solved(world, solver, matrix, a)["iterations"] <= iterations_for(world, plain) + 2
    solver.set_near_null_space(world.vector(matrix.rows, np.outer(1 / weights, [1, 0, 2])))
    assert solved(world, solver, matrix, a)["iterations"] <= 25


@pytest.mark.sweep(ranks=[1, 2])
def test_bad_near_null_spaces_are_refused_and_change_nothing(world):
    a = poisson(20, 20)
    matrix = world.matrix(a)
    solver = Solver.create(matrix.operator, "precond=amg")
    before, nodes = solved(world, solver, matrix, a), world.layout(200)
    for pattern, setter, layout, values in (
        ("zero", solver.set_near_null_space, matrix.rows, np.zeros(400)),
        ("NaN", solver.set_near_null_space, matrix.rows, np.r_[np.ones(399), np.nan]),
        ("the most is 32", solver.set_near_null_space, matrix.rows, np.ones((400, 33))),
        ("`vectors`", solver.set_near_null_space, nodes, np.ones(200)),
        ("2 or 3 real", solver.set_coordinates, nodes, np.ones(200)),
        ("2 or 3 real", solver.set_coordinates, nodes, np.ones((200, 2), complex)),
        ("rows", solver.set_coordinates, nodes, np.ones((200, 3))),
        ("NaN", solver.set_coordinates, nodes, np.full((200, 2), np.inf)),
    ):
        with refused(pattern):
            setter(world.vector(layout, values))
    assert solved(world, solver, matrix, a)["iterations"] == before["iterations"]


@pytest.mark.sweep(ranks=[1, 2])
def test_a_graph_with_hubs_does_not_fill_in(world):
    """One row meets every column, so a dense coarse level would have a complexity of hundreds."""
    links = abs(power_law(np.float64))
    links = links + links.T
    a = canonical(sp.diags_array(links.sum(axis=1) + 1e-2) - links)
    matrix = world.matrix(a)
    report = solved(world, Solver.create(matrix.operator, "precond=amg"), matrix, a)
    assert report["operator_complexity"] < 10


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 3)], smoother=["chebyshev", "sgs"])
def test_new_values(world, smoother):
    """A refresh keeps the levels' sizes, and needs about the iterations of a rebuild."""
    first, counts = rough(24, 25, 26), {}
    changed = canonical(1e5 * (first + poisson(24, 25, 26)))
    for reuse in ("keep", "refresh", "rebuild"):
        matrix = world.matrix(first)
        settings = f"method=cg precond=amg precond.smoother={smoother} reuse={reuse}"
        solver = Solver.create(matrix.operator, settings)
        at_first = solved(world, solver, matrix, first)["iterations"]
        entries = levels_of(solver, "entries")
        world.assemble(matrix, changed)
        counts[reuse] = solved(world, solver, matrix, changed)["iterations"]
        assert (levels_of(solver, "entries") == entries) == (reuse != "rebuild")
        world.assemble(matrix, first)
        assert abs(solved(world, solver, matrix, first)["iterations"] - at_first) <= 1
    assert counts["refresh"] <= counts["rebuild"] + 3 and counts["refresh"] < counts["keep"]


@pytest.mark.sweep(ranks=[1, 4])
def test_the_report_lists_the_levels(world):
    a = rough(30, 31, 32)
    matrix = world.matrix(a)
    solver = Solver.create(matrix.operator, "precond=amg")
    report = solved(world, solver, matrix, a)
    rows, entries = levels_of(solver, "rows"), levels_of(solver, "entries")
    assert (rows[0], entries[0]) == (a.shape[0], a.nnz) and rows[-1] <= 100
    assert (np.divide(rows[1:], rows[:-1]) < 0.25).all()
    assert report["operator_complexity"] == pytest.approx(sum(entries) / a.nnz)
    assert report["setup_on_host"] == (world.ranks > 1 and world.backend.name != "cpu")
    assert levels_of(solver, "local_entries")[-1] == (entries[-1] if world.rank == 0 else 0)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], problem=["rough", "poisson", "elasticity"])
def test_every_backend_finds_the_cpus_aggregates(world, problem):
    """Other aggregates would give the second level other numbers of rows and entries."""
    a = getattr(elliptic, problem)(15, 16, 17)
    a = a[0] if problem == "elasticity" else a
    found = []
    for context in (world.context, Context.create(world.communicator, "backend=cpu threads=1")):
        matrix = world.matrix(a, context=context)
        solver = Solver.create(matrix.operator, "precond=amg")
        solver.set_up()
        found.append([levels_of(solver, key)[1] for key in ("rows", "entries")])
    assert found[0] == found[1]


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2])
def test_every_positive_definite_public_matrix(world, matrices):
    files = [row["file"] for row in index_of(matrices) if row["spd"] == "yes"]
    assert files
    for file in files:
        matrix = Matrix.read(world.context, matrices / file)
        solver = Solver.create(matrix.operator, "method=cg precond=amg")
        report = solved(world, solver, matrix, world.gather_matrix(matrix))
        if world.rank == 0:
            print(file, report["iterations"], report["levels"], report["operator_complexity"])


def command(backend, *words, ranks=None):
    words = (*words, "--precond", "amg", "--backend", backend.setting, "--json")
    return json.loads(backend.run(SPARGO, "solve", *words, ranks=ranks).stdout)


@pytest.mark.full
@pytest.mark.parametrize("backend", [CPU, CUDA], ids=lambda backend: backend.name)
def test_iterations_hardly_grow_with_size_or_ranks(backend):
    def iterations(side, ranks=None):
        return command(backend, "--problem", f"poisson3d:{side}", ranks=ranks)["iterations"]

    assert iterations(256 if backend is CUDA else 128) <= 1.75 * iterations(32)
    assert iterations(64, ranks=8) <= 1.25 * iterations(64)


def test_the_command_takes_coordinates_or_modes(tmp_path):
    a, points = elliptic.elasticity(60, 8)
    files = {name: tmp_path / f"{name}.mtx" for name in ("a", "points", "modes")}
    for path, values in zip(files.values(), (a, points, rigid_modes(points)), strict=True):
        scipy.io.mmwrite(path, values)
    plain, *rigid = (
        command(CPU, files["a"], "--set", "block_size=2", *hint, ranks=2)
        for hint in ((), ("--coordinates", files["points"]), ("--near-null-space", files["modes"]))
    )
    assert all(each["iterations"] < plain["iterations"] / 1.5 for each in rigid)
    assert [level["level"] for level in plain["hierarchy"]] == list(range(plain["levels"]))


@pytest.mark.gpu
def test_the_newton_sample():
    printed = CUDA.run(BUILD / "samples" / "elasticity_newton", 10).stdout
    iterations = [int(count) for count in re.findall(r"(\d+) iterations", printed)]
    assert 3 <= len(iterations) <= 10 and max(iterations) <= 40, printed
    assert printed.splitlines()[-1].startswith("balanced")
