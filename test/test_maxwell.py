"""precond=maxwell, on edge elements that scikit-fem and MFEM assemble."""

import numpy as np
import pytest
import scipy.sparse as sp

from support.coupled import System, eddy_currents, solved, solver_of
from support.public import as_dense, attempt
from support.structures import canonical
from support.world import refused


@pytest.mark.sweep(ranks=[(1, 4)], dimensions=[2, 3], harmonic=[False, True], permeability=[1, 1e3])
def test_it_gets_the_right_answer(world, dimensions, harmonic, permeability):
    cells = {2: 20, 3: 6}[dimensions]
    system = eddy_currents(cells, dimensions, harmonic=harmonic, permeability=permeability)
    assert solved(world, system, 1e-6, precond="maxwell")["iterations"] <= 50


@pytest.mark.sweep(ranks=[(1, 3)], harmonic=[False, True])
def test_where_nothing_conducts_the_field_is_right_but_for_a_gradient(world, harmonic):
    system = eddy_currents(4, outside=0, harmonic=harmonic)
    x, report = attempt(world, solver_of(world, system, precond="maxwell"), system.b)
    assert report["converged"] and report["iterations"] <= 30
    least = np.linalg.lstsq(system.a.toarray(), system.b, rcond=1e-10)[0]
    gradient = system.hints["gradient"].toarray()
    difference = x - least
    difference -= gradient @ np.linalg.lstsq(gradient, difference, rcond=1e-10)[0]
    assert abs(difference).max() < 1e-6 * abs(least).max() and abs(x).max() < 10 * abs(least).max()


@pytest.mark.sweep(ranks=[(1, 2)], outside=[1e-4, 1e-7])
def test_a_poor_conductor_hides_no_error(world, outside):
    solved(world, eddy_currents(6, outside=outside), 1e-4, precond="maxwell")


@pytest.mark.sweep(ranks=[1, 3])
def test_it_fits_its_definition(world):
    system = eddy_currents(3)
    a, g = system.a.toarray(), system.hints["gradient"].toarray()
    spaces = [g, *((g @ x / 2)[:, None] * abs(g) for x in system.hints["coordinates"].T)]
    correction = 0
    for t in spaces:
        diagonal = np.diag(t.T @ a @ t)
        correction += t / np.where(diagonal, diagonal, 1) @ t.T
    identity = np.eye(len(a))
    smoothing = identity - a / abs(a).sum(1)[:, None]
    precond = {"kind": "maxwell", "edges": "l1_jacobi", "gradients": "jacobi", "nodes": "jacobi"}
    ours = as_dense(world, solver_of(world, system, precond=precond).preconditioner, len(a))
    assert (
        abs(identity - ours @ a - smoothing @ (identity - correction @ a) @ smoothing).max() < 1e-9
    )


@pytest.mark.large
@pytest.mark.sweep(ranks=[(1, 3)])
def test_auto_takes_it_and_iterations_hardly_grow(world):
    small = solved(world, eddy_currents(7), precond="maxwell")
    large = solved(world, world.built_once(eddy_currents, 15))
    assert (large["method"], large["precond"]) == ("cg", "maxwell")
    assert large["iterations"] <= 4 / 3 * small["iterations"]


def from_hypre(folder, name):
    """The lines after each rank's first, which count from 1."""
    return np.concatenate(
        [np.loadtxt(f, skiprows=1) for f in sorted(folder.glob(f"mfem.{name}.*"))]
    )


@pytest.mark.sweep(ranks=[(1, 4)])
def test_a_system_of_mfems(world, matrices):
    folder = matrices.parent / "systems" / "maxwell"
    a, g = (from_hypre(folder, name) for name in "AG")
    a, g = (canonical(sp.coo_array((m[:, 2], m[:, :2].T.astype(int) - 1))) for m in (a, g))
    b, *axes = (from_hypre(folder, name)[:, 1] for name in "bxyz")
    system = System(a, b, {"gradient": g, "coordinates": np.transpose(axes)})
    assert solved(world, system, 1e-6, precond="maxwell")["iterations"] <= 60


@pytest.mark.sweep(ranks=[1, 3])
def test_bad_hints_are_refused_with_the_cause(world):
    system = eddy_currents(3)
    g, points = system.hints["gradient"], system.hints["coordinates"]
    scaled = g.copy()
    scaled.data[200:202] *= 2
    for hints, cause in [
        ({"gradient": g[1:]}, "116 rows, but needs one for each of the system's 117 edges"),
        ({"gradient": canonical(g.T)}, "64 rows, but needs one"),
        ({"gradient": scaled}, "row 100 of `gradient` .* is not one -1 and one 1"),
        ({"gradient": abs(g)}, "is not one -1 and one 1"),
        ({"coordinates": points[1:]}, "63 nodes, but `gradient` has 64 columns"),
        ({"coordinates": None}, "needs the `coordinates`"),
        ({"gradient": None}, "edge elements after their gradient"),
    ]:
        with refused(cause):
            solver_of(world, system, precond="maxwell", **hints).set_up()
