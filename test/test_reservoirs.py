"""precond=cpr."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

import spargo
from support.coupled import System, reservoir, solved, solver_of
from support.elliptic import poisson
from support.public import as_dense, context_of, share
from support.solving import each
from support.structures import canonical
from support.world import refused

HAS_CELLS = "has cells with a pressure"


@pytest.mark.sweep(ranks=[(1, 4)], phases=[2, 3, 4], gravity=[0, 8], wells=[0, 3])
def test_it_gets_the_right_answer(world, phases, gravity, wells):
    system = reservoir(8, phases, gravity=gravity, wells=wells)
    assert solved(world, system, 2e-6, precond="cpr")["iterations"] <= 45


@pytest.mark.sweep(ranks=[1, 3], phases=[2, 3], sweeps=[0, 3])
def test_it_fits_its_definition(world, phases, sweeps):
    system = reservoir(4, phases, gravity=8)
    a, identity = system.a.toarray(), np.eye(len(system.b))
    blocks = a.reshape(-1, phases, len(a) // phases, phases)
    own, summed = np.einsum("ieiu->ieu", blocks), blocks.sum(0).transpose(1, 0, 2)
    weights = [scipy.linalg.null_space(cell[:, 1:].T).T for cell in summed]
    inverse = scipy.linalg.block_diag(*np.linalg.inv(own))
    is_pressure = np.arange(len(a)) % phases == 0
    r, p = scipy.linalg.block_diag(*weights), identity[:, is_pressure]
    transport = inverse * ~is_pressure[:, None]
    error = identity
    for stage in [p @ np.linalg.solve(r @ a @ p, r), *[transport] * sweeps, inverse]:
        error = error - stage @ a @ error
    precond = {"kind": "cpr", "pressure": "dense", "transport_sweeps": sweeps}
    precond |= {"transport": "jacobi"} if sweeps else {}
    ours = as_dense(world, solver_of(world, system, precond=precond).preconditioner, len(a))
    assert abs(identity - ours @ a - error).max() < 1e-8 * abs(error).max()


@pytest.mark.sweep(ranks=[(1, 3)])
@each(change=["field by field", "unlabelled", "equations mixed", "block ILU"])
def test_other_orders_and_stages_serve_as_well(world, change):
    system = reservoir(8, 3, gravity=8)
    plain, labels = solved(world, system, precond="cpr")["iterations"], system.hints["fields"]
    order = np.argsort(labels, kind="stable") if change == "field by field" else slice(None)
    mixing = [[0, -1, 0], [0, 0, 1], [1, 0, 0]] if change == "equations mixed" else np.eye(3)
    mixing = sp.kron(sp.eye_array(len(labels) // 3), np.array(mixing, float), "csr")
    hints = {} if change == "unlabelled" else {"fields": labels[order]}
    system = System(
        canonical((mixing @ system.a)[order][:, order]), (mixing @ system.b)[order], hints
    )
    precond = {"kind": "cpr"} | ({"cells": "ilu"} if change == "block ILU" else {})
    assert solved(world, system, 2e-6, precond=precond)["iterations"] <= plain + 3


@pytest.mark.sweep(ranks=[(1, 3)])
def test_the_default_stages_do_as_well_as_dearer_ones(world):
    system = reservoir(24)
    dearer = {"kind": "cpr", "transport": "jacobi", "transport_sweeps": 100}
    dearer["pressure"] = {"kind": "amg", "cycle": "w"}
    ours, theirs = (
        solved(world, system, precond=precond, method="bicgstab")["iterations"]
        for precond in ("cpr", dearer)
    )
    assert ours <= theirs + 2


@pytest.mark.sweep(hinted=[False, True])
def test_auto_takes_it(world, hinted):
    system = reservoir(26, gravity=8)
    report = solved(world, system if hinted else System(system.a, system.b))
    assert report["precond"] == "cpr" and report["iterations"] <= 30
    assert HAS_CELLS in report["tried"]


@pytest.mark.sweep(ranks=[(1, 2)], seal=[1e-5, 1e-9])
def test_a_sealed_compartment_hides_no_error(world, seal):
    system = reservoir(10, seal=seal)
    system.b = system.a @ (1 + np.sin(np.arange(len(system.b))) / 2)
    solved(world, system, 1e-4, precond="cpr")


@pytest.mark.sweep(ranks=[1, 2])
def test_bad_cells_are_refused_with_the_cause(world):
    system = reservoir(4)
    with refused("no field with as many unknowns"):
        solver_of(world, system, precond="cpr", fields=np.arange(64) % 4 // 3).set_up()
    with refused("at most 10 unknowns"):
        solver_of(world, system, precond="cpr", fields=np.arange(64) % 16).set_up()
    system.a[60, 61] = system.a[61, 61] = 0
    with refused("singular diagonal block in cell 30 "):
        solver_of(world, system, precond="cpr").set_up()


@pytest.mark.sweep(ranks=[(1, 3)], pool_ranks=["no", "auto"])
def test_fields_are_paired_by_global_index_however_the_ranks_list_them(world, pool_ranks):
    system = reservoir(8, 3, wells=2)
    order = np.argsort(system.hints["fields"], kind="stable")
    a, b, fields = (
        canonical(system.a[order][:, order]),
        system.b[order],
        system.hints["fields"][order],
    )
    plain = solved(world, System(a, b, {"fields": fields}), precond="cpr")["iterations"]
    for listed in (np.arange(len(b)), np.random.default_rng(1).permutation(len(b))):
        rows, context = share(world, listed), context_of(world, pool_ranks=pool_ranks)
        solver = spargo.Solver(
            a[rows], context=context, row_indices=rows, precond="cpr", fields=fields[rows]
        )
        solver.solve(b[rows])
        assert solver.report["iterations"] <= 2 * plain


@pytest.mark.sweep()
def test_central_differences_are_not_taken_for_cells(world):
    steps = sp.diags_array([-30.0, 30.0], offsets=[-1, 1], shape=(8, 8))
    a = canonical(poisson(8, 8, 8) + sp.kron(sp.eye_array(64), steps))
    assert HAS_CELLS not in world.solve(a, np.ones(512))[1]["tried"]
