"""What split, schur, cpr and maxwell have in common, and split itself."""

import json
import sys

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import spargo
from spargo._handles import Solver
from support.coupled import (
    System,
    check_answer,
    eddy_currents,
    flow,
    reservoir,
    solved,
    solver_of,
)
from support.elliptic import rough
from support.launch import ROOT, SPARGO, WITH_PACKAGE, run
from support.life_cycle import fail_each_allocation
from support.public import applied, as_dense, attempt, context_of, share, solver_for
from support.solving import COUPLED, each
from support.structures import canonical
from support.world import SCALARS, random_values, refused


def species(side=5, exchange=((3, -1, 0), (-1, 2, -1), (0, -1, 1))):
    """Three that diffuse and react, one after another."""
    a = sp.kron(sp.diags_array([1.0, 10, 0.1]), rough(side, side))
    a += sp.kron(np.array(exchange) / 10, sp.eye_array(side**2))
    return System(canonical(a), np.ones(a.shape[0]), {"fields": np.repeat([0, 1, 2], side**2)})


SMALL = {
    "split": lambda: species(exchange=((3, -2, 0), (-1, 2, -1), (0, 0, 1))),
    "schur": lambda: flow(3, length=2, reynolds=1),
    "cpr": lambda: reservoir(4, 3, gravity=8, wells=2),
    "maxwell": lambda: eddy_currents(3),
}


def turned(system, scalar):
    """In that type. A complex one gets a phase, so that no conjugate can be left out unseen."""
    turn = 1 + 0.3j if np.dtype(scalar).kind == "c" else 1
    return System((turn * system.a).astype(scalar), system.b.astype(scalar), system.hints)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 2, 3)], scalar=SCALARS)
@each(kind=COUPLED)
def test_each_solves_in_each_type_and_has_its_adjoint(world, scalar, kind):
    system, is_single = turned(SMALL[kind](), scalar), np.finfo(scalar).bits == 32
    solver = solver_of(world, system, precond=kind, precond_coarse_size=20)
    x, report = attempt(world, solver, system.b)
    assert report["converged"] and report["iterations"] < 150, report
    wide = np.result_type(scalar, float)
    check_answer(
        System(system.a.astype(wide), system.b.astype(wide)), x, 1e-3 if is_single else 1e-6
    )
    u, v = (random_values(len(x), scalar, seed=seed) for seed in (1, 2))
    image, coimage = (
        applied(world, m, w[:, None])[:, 0]
        for m, w in ((solver.preconditioner, u), (solver.preconditioner.H, v))
    )
    size = np.linalg.norm(v) * np.linalg.norm(image)
    assert abs(np.vdot(v, image) - np.vdot(coimage, u)) < 1e-4 * size


@pytest.mark.sweep(ranks=[(1, 3)])
@each(kind=COUPLED)
def test_new_values_refresh_it_to_what_a_new_one_would_be(world, kind):
    """With exact parts, nothing is left of the old values."""
    system = SMALL[kind]()
    slots = {"split": ["field"], "schur": ["primal", "complement"], "cpr": ["pressure"]}
    precond = {"kind": kind} | dict.fromkeys(slots.get(kind, ["nodes"]), "dense")
    solver = solver_of(world, system, precond=precond, reuse="refresh", precond_coarse_size=999)
    solver.set_up()
    scales = sp.diags_array(1 + np.random.default_rng(0).random(len(system.b)) / 3)
    system.a = canonical(3 * system.a if kind == "maxwell" else scales @ system.a @ scales)
    solver.matrix.update(share(world, system.a))
    new = solver_of(world, system, precond=precond, precond_coarse_size=999)
    probe = random_values(len(system.b), np.float64)[:, None]
    ours, theirs = (applied(world, each.preconditioner, probe) for each in (solver, new))
    assert solver.report["setup_reason"].startswith("Refreshed")
    assert abs(ours - theirs).max() < 1e-3 * abs(theirs).max()


@pytest.mark.sweep(ranks=[3], kind=COUPLED)
def test_rows_may_be_dealt_out_in_any_way(world, kind):
    """The middle rank has none, and the others every second run of three."""
    system = SMALL[kind]()
    rows = np.flatnonzero(np.arange(len(system.b)) // 3 % 2 * 2 == world.rank)
    hints = {name: hint[rows] for name, hint in system.hints.items() if name != "coordinates"}
    if kind == "maxwell":
        hints["gradient"] = hints["gradient"].astype(np.int8)
        hints["coordinates"] = share(world, system.hints["coordinates"])
    context = context_of(world)
    solver = spargo.Solver(system.a[rows], context=context, row_indices=rows, precond=kind, **hints)
    x = np.zeros(len(system.b))
    x[rows] = solver.solve(system.b[rows])
    check_answer(system, world.communicator.allreduce(x), 1e-6)
    assert solver.report["iterations"] < 60


@pytest.mark.sweep(ranks=[(1, 2)], reuse=["auto", "keep"])
@each(kind=COUPLED)
def test_a_time_loop_stays_right(world, reuse, kind):
    system = SMALL[kind]()
    solver = solver_of(world, system, precond=kind, reuse=reuse)
    for _ in range(2):
        system.a = canonical(system.a + sp.diags_array(system.a.diagonal() / 5))
        solver.matrix.update(share(world, system.a))
        x, report = attempt(world, solver, system.b)
        assert report["converged"]
        check_answer(system, x, 1e-6)


@pytest.mark.sweep()
@each(kind=COUPLED)
def test_a_scalar_problem_is_refused_with_what_it_lacks(world, kind):
    lacks = {"split": "two fields", "schur": "no constraints", "cpr": "cannot tell the cells"}
    with refused(lacks.get(kind, "needs the discrete gradient")):
        solver_for(world, rough(8, 9), precond=kind).set_up()


def check_failing_allocations(world, kind, stride):
    system = SMALL[kind]()
    matrix, hints = world.matrix(system.a), system.hints
    x, b = matrix.create_vectors()
    b.fill(1)
    if kind == "maxwell":
        gradient = world.matrix(hints["gradient"])
        points = world.vector(gradient.columns, hints["coordinates"])
    else:
        fields = world.vector(matrix.rows, 1.0 * hints["fields"])

    def work():
        solver = Solver.create(matrix.operator, f"precond={kind} method=none")
        if kind == "maxwell":
            solver.set_gradient(gradient)
            solver.set_coordinates(points)
        else:
            solver.set_fields(fields)
        solver.set_up()
        matrix.call("borrow")
        matrix.call("give_back")
        solver.solve(b, x)

    work()  # so that the matrix has its halo buffers
    fail_each_allocation(world, work, 1, stride)


@pytest.mark.sweep(ranks=[(1, 2)], kind=COUPLED)
def test_case_34_allocations_fail(world, kind):
    check_failing_allocations(world, kind, 47 * world.ranks**2)


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 2], kind=COUPLED)
def test_case_34_more_allocations_fail(world, kind):
    check_failing_allocations(world, kind, 7 * world.ranks**2 + 1)


@pytest.mark.sweep(ranks=[2])
def test_they_fit_other_slots(world):
    inner = {"kind": "gmres", "precond": "schur"}
    assert solved(world, SMALL["schur"](), 1e-6, precond=inner)["iterations"] < 8
    solved(world, SMALL["split"](), 1e-6, precond={"kind": "schwarz", "local": "split"})
    solved(world, SMALL["schur"](), 1e-6, precond={"kind": "schur", "primal": "gmres"})


@pytest.mark.sweep(ranks=[1, 3], combine=["additive", "multiplicative"])
def test_split_is_block_jacobi_or_block_gauss_seidel(world, combine):
    system = SMALL["split"]()
    labels, a = system.hints["fields"], system.a.toarray()
    precond = {"kind": "split", "field": "dense", "field1": "jacobi", "combine": combine}
    kept = (labels[:, None] >= labels) if combine == "multiplicative" else labels[:, None] == labels
    kept &= ~np.outer(labels == 1, labels == 1) | np.eye(len(a), dtype=bool)
    ours = as_dense(world, solver_of(world, system, precond=precond).preconditioner, len(a))
    assert abs(ours @ (a * kept) - np.eye(len(a))).max() < 1e-9


@pytest.mark.sweep()
def test_a_numbered_slot_takes_its_own_keys_over_the_common_ones(world):
    settings = {"field": "ilu", "field2": "amg", "field_fill_levels": 1, "field1_fill_levels": 2}
    solver = solver_of(
        world, species(), precond="split", **{f"precond_{k}": v for k, v in settings.items()}
    )
    solver.set_up()
    parts = {part["path"]: part for part in solver.parts}
    assert [parts[f"precond.field{k}"]["kind"] for k in range(3)] == ["ilu", "ilu", "amg"]
    assert all(f"fill_levels={k + 1}" in parts[f"precond.field{k}"]["settings"] for k in range(2))
    assert parts["method"]["kind"] == "cg" and not solver.report["unused_settings"]
    with refused("smoother"):
        solver.configure(precond_smoother2="ilu")


@pytest.mark.sweep(ranks=[1, 2])
def test_the_places_in_a_block_are_fields(world):
    system = species(6)
    order = np.arange(108).reshape(3, -1).T.ravel()
    a = canonical(system.a[order][:, order])
    solver = spargo.Solver(
        share(world, a), context=context_of(world), block_size=3, precond="split"
    )
    assert attempt(world, solver, system.b)[1]["converged"]
    assert [part["rows"] for part in solver.parts if part["kind"] == "amg"] == [36] * 3


@pytest.mark.parametrize("kind", ["schur", "maxwell"])
def test_the_command_takes_the_hints(backend, kind, tmp_path):
    system = SMALL[kind]()
    hints = system.hints | ({"schur-complement": system.pressure_mass} if kind == "schur" else {})
    for name, array in {"a": system.a, "rhs": system.b, **hints}.items():
        scipy.io.mmwrite(tmp_path / f"{name}.mtx", array[:, None] if array.ndim == 1 else array)
    flags = [word for name in ("rhs", *hints) for word in (f"--{name}", f"{name}.mtx")]
    flags += ["--backend", backend.setting, "--precond", kind, "--output", "x.mtx", "--json"]
    report = json.loads(backend.run(SPARGO, "solve", "a.mtx", *flags, ranks=2, cwd=tmp_path).stdout)
    assert report["converged"] and report["iterations"] < 100
    check_answer(system, scipy.io.mmread(tmp_path / "x.mtx")[:, 0], 1e-6)


@pytest.mark.parametrize(
    ("sample", "expected"), [("species", 0), ("stokes", 0), ("reservoir", 1), ("eddy_currents", 0)]
)
def test_each_sample_runs(sample, expected):
    words = run(sys.executable, ROOT / "samples" / f"{sample}.py", env=WITH_PACKAGE).stdout.split()
    assert int(words[0]) < 60 and abs(float(words[-1]) - expected) < 1e-6
