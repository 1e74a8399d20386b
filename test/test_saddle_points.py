"""precond=schur, on systems that scikit-fem assembles."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp

from support.coupled import (
    System,
    bordered,
    cavity_with_mean_pressure,
    check_answer,
    darcy,
    floating,
    flow,
    rubber,
    shuffled,
    solved,
    solver_of,
)
from support.public import as_dense, attempt, share
from support.solving import each
from support.structures import canonical
from support.sweep import InTurn
from support.world import refused

# Each kind's generator, a small size, two sizes whose unknowns differ tenfold, and the most
# iterations at any of the three.
KINDS = {
    "cavity": (flow, 8, (16, 50), 50),
    "cavity in 3D": (partial(flow, dimensions=3), 3, (5, 10), 55),
    "channel": (partial(flow, length=8), 3, (8, 25), 50),
    "stabilised": (partial(flow, degree=1), 12, (28, 90), 50),
    "variable viscosity": (partial(flow, contrast=1e4), 8, (16, 50), 110),
    "Reynolds 100": (partial(flow, reynolds=100), 16, (20, 64), 120),
    "Darcy": (darcy, 3, (5, 11), 35),
    "rubber": (rubber, 6, (12, 38), 70),
    "mean": (floating, 20, (60, 190), 30),
    "four moments": (partial(floating, multipliers=4), 20, (60, 190), 80),
    "mean pressure": (cavity_with_mean_pressure, 8, (16, 50), 70),
}


@pytest.mark.sweep(ranks=[(1, 4)], kind=list(KINDS))
def test_each_kind_gets_the_right_answer(world, kind):
    create, size, _, most = KINDS[kind]
    assert (
        solved(world, world.built_once(create, size), 2e-6, precond="schur")["iterations"] <= most
    )


@pytest.mark.full
@pytest.mark.sweep(kind=list(KINDS))
def test_case_65_iterations_hardly_grow_with_the_mesh(world, kind):
    create, _, sizes, most = KINDS[kind]
    check_growth(world, create, sizes, most)


def check_growth(world, create, sizes, most, **settings):
    small, large = (
        solved(world, create(size), precond="schur", **settings)["iterations"] for size in sizes
    )
    assert large <= 1.5 * small and max(small, large) <= most


@pytest.mark.full
@pytest.mark.sweep()
def test_at_a_reynolds_number_of_400_the_residual_falls_as_fast_on_a_finer_mesh(world):
    check_growth(world, partial(flow, reynolds=400), (32, 100), 300, scaled_test=False)


@pytest.mark.full
@pytest.mark.sweep()
def test_at_a_reynolds_number_of_400_the_iterations_hardly_grow(world):
    check_growth(world, partial(flow, reynolds=400), (32, 100), 150)


@pytest.mark.full
@pytest.mark.sweep()
def test_a_cycle_that_turns_the_permeability_negative_puts_no_wall_into_the_flow(world):
    assert solved(world, flow(140, reynolds=400), precond="schur")["iterations"] <= 150


@pytest.mark.large
@pytest.mark.sweep(ranks=[(1, 3)], hinted=InTurn([False, True]))
def test_case_65_auto_takes_it_in_three_dimensions(world, hinted):
    """Several ranks cut so many entries that the direct solver is the faster on the small mesh."""
    system = world.built_once(darcy, 12 if world.ranks == 1 else 20)
    report = solved(world, system if hinted else System(system.a, system.b))
    assert report["precond"] == "schur" and report["iterations"] <= 35


@pytest.mark.full
@pytest.mark.sweep(ranks=[1, 3])
def test_case_66_a_multiplier_costs_at_most_twice_a_pin(world):
    side = 1000
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side)).tolil()
    line[0, 0] = line[-1, -1] = 1
    a, b = canonical(sp.kronsum(line, line)), np.sin(np.linspace(0, 9, side**2))
    pinned = solved(world, System(a[1:, 1:], (b - b.mean())[1:]))
    system = bordered(a, b, np.ones((1, side**2)) / side**2)
    for precond in "auto", "schur":
        assert solved(world, system, precond=precond)["iterations"] <= 2 * pinned["iterations"]


@pytest.mark.sweep(ranks=[(1, 3)], reynolds=[0, 50], viscosity=[1, 1e20])
def test_a_floating_pressure_is_noticed_and_an_open_end_is_not_taken_for_one(
    world, reynolds, viscosity
):
    for length in 1, 2:
        system = flow(8, length=length, reynolds=reynolds / length**5)
        is_pressure = system.hints["fields"] == 1
        units = np.where(is_pressure, 1 / viscosity, 1)
        scaled = System(canonical(viscosity * system.a * units[:, None] * units), system.b)
        x, report = attempt(world, solver_of(world, scaled), system.b)
        assert report["converged"], report
        check_answer(system, viscosity * units * x, 1e-6)
        assert (abs(x[is_pressure].sum()) < 1e-9 * abs(x[is_pressure]).sum()) == (length == 1)


@pytest.mark.sweep(ranks=[(1, 2)])
def test_a_net_inflow_to_an_enclosed_flow_is_inconsistent(world):
    system = flow(4)
    _, report = attempt(world, solver_of(world, system), system.b + system.null_vector)
    assert report["reason"] == "inconsistent" and "pressure" in report["advice"]


def blocks_of(system):
    a, count = system.a.toarray(), (system.hints["fields"] == 0).sum()
    return a[:count, :count], a[:count, count:], a[count:, :count], a[count:, count:]


@pytest.mark.sweep(ranks=[1, 3], form=["diagonal", "triangular", "full"])
def test_each_form_fits_its_definition(world, form):
    """Given the exact complement, but for a factor, which leaves only the constant."""
    system = flow(3, length=2, degree=1, reynolds=5)
    f, g, b, c = blocks_of(system)
    complement = c - b @ np.linalg.solve(f, g)
    precond = {"kind": "schur", "form": form, "primal": "dense", "complement": "dense"}
    solver = solver_of(
        world, system, precond=precond, schur_complement=sp.csr_array(-7 * complement)
    )
    corner = complement / 1.3
    expected = {
        "diagonal": [[f, 0 * g], [0 * b, -corner]],
        "triangular": [[f, g], [0 * b, corner]],
        "full": [[f, g], [b, corner + b @ np.linalg.solve(f, g)]],
    }[form]
    ours = as_dense(world, solver.preconditioner, len(system.b))
    assert abs(ours @ np.block(expected) - np.eye(len(ours))).max() < 1e-8


@pytest.mark.sweep(ranks=[1, 3])
def test_its_own_complement_fits_its_definition(world):
    system = flow(3, length=2, reynolds=20)
    f, g, b, c = blocks_of(system)
    d = np.diag(f)[:, None]
    w = np.maximum(abs(np.linalg.solve(f, d)), 1) / d
    q = np.linalg.inv(c - b @ (w * g))
    precond = {"kind": "schur", "primal": "dense", "complement": "dense"}
    solver = solver_of(world, system, precond=precond)
    ours = as_dense(world, solver.preconditioner, len(system.b))[len(f) :, len(f) :]
    first = ours - q + q @ b @ (w * ((f - f.T) / 2 @ (w * g))) @ q
    constants = first * np.diag(c - b @ (g / d))
    assert abs(constants - constants[0, 0] * np.eye(len(q))).max() < 1e-8
    assert 1 < abs(np.linalg.eigvals(first @ (c - b @ np.linalg.solve(f, g)))).max() < 2.5


@pytest.mark.sweep(ranks=[(1, 3)])
@each(disguise=["shuffled", "unlabelled", "pressure first", "negative", "other units", "B negated"])
def test_a_disguise_changes_little(world, disguise):
    system = flow(8, length=2, degree=1)
    plain, labels = solved(world, system, precond="schur")["iterations"], system.hints["fields"]
    rows = {"negative": -1, "other units": 1e3**labels, "B negated": (-1.0) ** labels}.get(
        disguise, 1
    )
    rows, columns = rows + 0 * labels, rows if disguise == "other units" else 1
    system.a, system.b = canonical(system.a * rows[:, None] * columns), system.b * rows
    if disguise == "pressure first":
        system.hints["fields"] = 1 - labels
    system = shuffled(system) if disguise in ("shuffled", "unlabelled") else system
    hints = {"fields": None} if disguise == "unlabelled" else {}
    assert solved(world, system, 2e-6, precond="schur", **hints)["iterations"] <= 1.5 * plain


@pytest.mark.sweep(ranks=[(1, 2)])
def test_minres_gets_the_diagonal_form_and_a_mass_matrix_serves(world):
    system = flow(8, length=2)
    assert solved(world, system, 2e-6, precond="schur", method="minres")["iterations"] < 130
    given = solved(world, system, 2e-6, precond="schur", schur_complement=system.pressure_mass)
    assert given["iterations"] < 70


@pytest.mark.sweep(ranks=[(1, 2)])
def test_a_high_contrast_hides_no_error(world):
    for system in flow(10, contrast=1e6), darcy(10, 2, 1e6), darcy(10, 2, 1e9):
        solved(world, system, 1e-5, precond="schur")


@pytest.mark.sweep(ranks=[2])
def test_new_values_may_move_the_constraints(world):
    system = flow(4, length=2, degree=1)
    solver = solver_of(world, system, precond="schur", fields=None, reuse="refresh")
    assert attempt(world, solver, system.b)[1]["converged"]
    system.a[0, 0] = 0
    solver.matrix.update(share(world, system.a))
    assert attempt(world, solver, system.b)[1]["converged"]


@pytest.mark.sweep(ranks=[1, 3])
def test_bad_hints_are_refused_with_the_cause(world):
    system = flow(4)
    for hints, cause in [
        ({"schur_complement": system.pressure_mass[1:, 1:]}, "24 rows, but the system has 25"),
        ({"schur_complement": system.pressure_mass[1:]}, "24 by 25"),
        ({"schur_complement": system.a}, "for no other unknown"),
        ({"schur_complement": np.nan * system.pressure_mass}, "holds a NaN"),
        ({"schur_complement": 0 * system.pressure_mass}, "is zero"),
        ({"schur_complement": 1j * system.pressure_mass}, "complex"),
        ({"fields": 2 * system.hints["fields"]}, "the label 2 but not 1"),
    ]:
        with refused(cause):
            solver_of(world, system, precond="schur", **hints).set_up()
    with refused("24 rows, but the system has 25"):  # also where auto would not use it
        solver_of(world, system, schur_complement=system.pressure_mass[1:, 1:]).set_up()
    with refused("every unknown for a constraint"):
        solver_of(world, System(sp.csr_array(np.eye(6)[::-1]), None), precond="schur").set_up()
