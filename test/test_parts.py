"""Any kind in any slot, the tree of settings, and the preconditioner as an operator."""

import json
import os
import re
import shutil
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as linalg

import spargo
from spargo import Status, capi
from support.building import make
from support.elliptic import convection, elasticity, rough
from support.launch import BUILD, ROOT, SPARGO, run
from support.public import applied, as_dense, attempt, context_of, matrix_of, share, solver_for
from support.solving import INNER_METHODS, PARTS, each
from support.structures import canonical
from support.sweep import InTurn
from support.world import SCALARS, choices_of, random_values, refused

FIXED = [kind for kind in PARTS if kind not in INNER_METHODS]
SLOTS = {
    "precond": lambda kind: kind,
    "smoother": lambda kind: {"kind": "amg", "smoother": kind},
    "coarse": lambda kind: {"kind": "amg", "coarse": kind},
    "local": lambda kind: {"kind": "schwarz", "local": kind},
    "polynomial": lambda kind: {"kind": "chebyshev", "precond": kind},
    "inner": lambda kind: {"kind": "fgmres", "precond": kind},
}


def refusal_of(slot, kind):
    if slot == "polynomial" and kind in INNER_METHODS:
        return "needs a fixed spectrum"
    return "is no smoother" if (slot, kind) == ("smoother", "none") else None


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 2)], slot=list(SLOTS), scalar=InTurn(SCALARS))
@each(kind=PARTS)
def test_every_kind_serves_in_every_slot_or_says_why_not(world, slot, scalar, kind):
    a = canonical(rough(12, 13) + sp.eye_array(156) / 10).astype(scalar)
    exact = random_values(156, scalar)
    solver = solver_for(world, a, precond=SLOTS[slot](kind))
    if refusal := refusal_of(slot, kind):
        with refused(refusal):
            solver.set_up()
        return
    x, report = attempt(world, solver, a @ exact)
    assert report["converged"] and report["tried"].count(" after ") == 1, report
    assert abs(x - exact).max() < (2e-3 if np.finfo(scalar).bits == 32 else 2e-6)
    named = {"precond": "precond", "polynomial": "precond.precond", "inner": "precond.precond"}
    kinds = {part["path"]: part["kind"] for part in solver.parts}
    assert kinds[named.get(slot, f"precond.{slot}")] == kind and not report["unused_settings"]


@pytest.mark.sweep(ranks=[(1, 2)], coarsening=choices_of("precond.coarsening"))
@each(size=[20, 400])
def test_each_coarsening_stops_at_the_coarse_size(world, coarsening, size):
    precond = {"kind": "amg", "coarsening": coarsening, "coarse_size": size}
    solver = solver_for(world, rough(40, 41), precond=precond)
    _, report = attempt(world, solver, np.ones(1640))
    rows = [solver.level(k).global_shape[0] for k in range(report["levels"])]
    assert report["converged"] and rows[-1] <= size < rows[-2]


@pytest.mark.sweep(ranks=[1, 2])
def test_combinations_that_cannot_work_are_refused_with_the_reason(world):
    a = rough(50, 51)
    for settings, reason in [
        ({"method": "cg", "precond": "gmres"}, "precond=gmres varies.*method=fcg"),
        ({"method": "bicgstab", "precond": {"kind": "amg", "cycle": "k"}}, "method=fgmres"),
        ({"precond": {"kind": "gmres", "precond": "cg"}}, "use precond=fgmres"),
        ({"precond": "dense"}, "at most 2000 rows"),
    ]:
        with refused(reason):
            solver_for(world, a, **settings).set_up()
    with refused("no adjoint, since it varies", Status.UNSUPPORTED):
        applied(world, solver_for(world, a, precond="cg").preconditioner.H, np.ones(2550))


@pytest.mark.sweep()
def test_without_a_matrix_only_methods_can_be_parts(world):
    a, context = rough(9, 10), context_of(world)
    operator = linalg.aslinearoperator(a)
    solver = spargo.Solver(operator, context=context, precond="cg")
    assert abs(a @ solver.solve(np.ones(90)) - 1).max() < 1e-7
    assert [part["kind"] for part in solver.parts] == ["fgmres", "cg", "none"]
    with refused("precond.precond=ilu needs a matrix"):
        spargo.Solver(operator, context=context, precond="cg", precond_precond="ilu").set_up()


@pytest.mark.sweep(ranks=[2])
def test_a_subdomain_gets_its_rows_of_the_near_null_space(world):
    a, points = elasticity(60, 3)
    precond = {"kind": "schwarz", "overlap": "all", "local": "amg", "coarse_size": 50}
    plain, hinted = (
        attempt(world, solver_for(world, a, precond=precond, **hints), np.ones(a.shape[0]))[1]
        for hints in ({}, {"coordinates": share(world, points)})
    )
    assert hinted["converged"] and hinted["iterations"] < 0.6 * plain["iterations"]


def settings_by_path(solver):
    return {part["path"]: part["settings"] for part in solver.parts}


@pytest.mark.sweep(ranks=[1, 2])
def test_a_part_inherits_the_keys_that_it_lacks(world):
    smoother = {"kind": "ilu", "fill_levels": 2}
    precond = {"kind": "amg", "smoother": smoother, "coarse": "gmres", "precond": "ic"}
    solver = solver_for(world, rough(20, 21), precond=precond, precond_fill_levels=1, restart=7)
    solver.set_up()
    read = settings_by_path(solver)
    assert "fill_levels=2" in read["precond.smoother"]
    assert "fill_levels=1" in read["precond.coarse.precond"]
    assert read["precond.coarse"] == "rtol=0.01 max_iterations=20 restart=7"
    assert solver.settings["precond_smoother_fill_levels"] == 2
    again = solver_for(world, rough(20, 21), **solver.settings)
    again.set_up()
    assert settings_by_path(again) == read and not again.report["unused_settings"]


@pytest.mark.sweep(ranks=[1, 2])
def test_a_part_is_rebuilt_if_and_only_if_a_key_that_it_read_has_changed(world):
    solver = solver_for(world, rough(20, 21), precond="amg", precond_smoother="ilu")

    def rebuilt_by(**settings):
        solver.set_up()
        before = {part["path"]: part["setup_seconds"] for part in solver.parts}
        solver.configure(**settings)
        solver.set_up()
        return {p["path"] for p in solver.parts if p["setup_seconds"] != before.get(p["path"])}

    assert not rebuilt_by(rtol=1e-3, precond_drop=0.5, precond_coarse_fill_levels=3, reuse="keep")
    assert rebuilt_by(method="gmres") == rebuilt_by(restart=5) == {"method"}
    assert rebuilt_by(precond_fill_levels=1) == {"method", "precond", "precond.smoother"}
    assert rebuilt_by(precond_coarse="ilut") == {"method", "precond", "precond.coarse"}
    assert rebuilt_by(precond_strength=0.2) == set(settings_by_path(solver))
    assert solver.report["setups"] == 4


@pytest.mark.sweep(ranks=[1, 2])
def test_unread_keys_are_named_and_unknown_ones_get_a_suggestion(world):
    solver = solver_for(world, rough(9, 10), method="cg", precond="ic", restart=5, precond_drop=0.1)
    solver.configure(precond_smoother_width=3, precond_fill_levels=1)
    solver.set_up()
    assert solver.report["unused_settings"] == "restart precond.drop precond.smoother.width"
    for key, nearest in [
        ("precond.smother.fill_level", "precond.smoother.fill_levels"),
        ("fill_levels", "precond.fill_levels"),
        ("precond.drop.width", "precond.edges.width"),
        ("max_iteration", "max_iterations"),
    ]:
        with refused(f"unknown setting '{key}'; the nearest is {nearest};"):
            capi.solver_configure(solver.handle, f"{key}=1")
    with refused("the nearest is precond_sweeps"):
        solver.configure(precond={"sweep": 1})
    with refused("precond_smoother is given twice, as ilu and as sgs"):
        solver.configure(precond={"smoother": "ilu"}, precond_smoother="sgs")
    with refused("precond.coarse.drop cannot be '2'"):
        solver.configure(precond={"coarse": {"drop": 2}})


@pytest.mark.sweep(ranks=[1, 2])
def test_settings_reach_a_solver_by_its_name(world):
    context = context_of(world, restart=4, atol=1, **{"pressure:restart": 5, "pressure:atol": 2})
    matrix = matrix_of(world, rough(3, 4), context)
    with mock.patch.dict(os.environ, SPARGO_OPTIONS="pressure:rtol=0.25 rtol=0.5"):
        solvers = [spargo.Solver(matrix, name=name, atol=3) for name in ("pressure", "press")]
    found = [[solver.settings[key] for key in ("restart", "atol", "rtol")] for solver in solvers]
    assert found == [[5, 3, 0.25], [4, 3, 0.5]]
    for text in ("pressure:format=csr", "pressure:name=other", "a.b:rtol=0.1", "name=a:b"):
        with refused("name"):
            capi.context_configure(context.handle, text)


@pytest.mark.sweep(ranks=[1, 2])
@each(given=[{}, {"restart": 5, "precond": {"kind": "ilut", "drop": 0.01}}])
def test_what_was_chosen_can_be_pasted(world, given):
    a = sp.csr_array(np.roll(rough(9, 10).toarray(), 0 if given else 7, axis=0))
    x, report = attempt(world, solver_for(world, a, **given), np.ones(90))
    pasted = solver_for(world, a, **dict(pair.split("=") for pair in report["chosen"].split()))
    assert report["converged"] and np.array_equal(attempt(world, pasted, np.ones(90))[0], x)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[(1, 2)], scalar=[np.float64, np.complex128])
@each(kind=[*FIXED, "amg w", "amg ilut", "schwarz added"])
def test_the_adjoint_is_the_conjugate_transpose(world, scalar, kind):
    phases = sp.diags_array(
        np.exp(1j * np.linspace(0, 3, 56)) if scalar != np.float64 else [-1.0] * 56
    )
    precond = {
        "amg": {"kind": "amg", "precision": "matrix", "coarse_size": 20},
        "amg w": {"kind": "amg", "precision": "matrix", "coarse_size": 4, "cycle": "w"},
        "amg ilut": {"kind": "amg", "precision": "matrix", "coarse_size": 20, "smoother": "ilut"},
        "schwarz added": {"kind": "schwarz", "restricted": False, "local": "chebyshev"},
    }.get(kind, kind)
    inverse = solver_for(world, phases @ convection(7, 8), precond=precond).preconditioner
    m, adjoint = as_dense(world, inverse, 56), as_dense(world, inverse.H, 56)
    assert abs(adjoint - m.conj().T).max() <= 1e-12 * abs(m).max()


@pytest.mark.sweep(ranks=[1, 2])
def test_method_none_applies_the_preconditioner_once_and_sets_up_only_what_is_new(world):
    a, b = rough(20, 21), random_values((420, 3), np.float64)
    solver = solver_for(world, a, method="none", precond="jacobi")
    for factor, setups in (1, 1), (1, 1), (2, 2):
        if factor != 1:
            solver.matrix.update(share(world, factor * a))
        x, report = attempt(world, solver, b)
        assert x == pytest.approx(b / a.diagonal()[:, None] / factor, rel=1e-15)
        assert np.array_equal(applied(world, solver.preconditioner, b), x)
        assert (report["reason"], report["converged"]) == ("applied", False)
        assert (report["iterations"], solver.report["setups"]) == (0, setups)


@pytest.mark.sweep(ranks=[(1, 2)], form=["method=none", "preconditioner"])
def test_another_solver_takes_the_preconditioner_and_follows_its_changes(world, form):
    a, b = rough(20, 21), np.ones(420)
    inner = solver_for(world, a, method="none" if form == "method=none" else "auto", precond="amg")
    given = inner if form == "method=none" else inner.preconditioner
    outer = spargo.Solver(inner.matrix, M=given, method="cg", scaled_test=False)
    for precond in "amg", "ic", "jacobi":
        inner.configure(precond=precond)
        direct = solver_for(world, a, method="cg", precond=precond, scaled_test=False)
        x, report = attempt(world, outer, b)
        expected, theirs = attempt(world, direct, b)
        assert report["iterations"] == theirs["iterations"] and x == pytest.approx(expected, 1e-9)


def test_the_command_prints_the_tree_and_warns_of_unread_keys(backend):
    words = ["solve", "--problem", "poisson2d:40", "--precond", "amg", "--json", "--profile"]
    words += ["--set", "precond.smoother=fsai", "--set", "precond.drop=0.1"]
    done = run(SPARGO, *words, "--backend", backend.setting, env=backend.env)
    parts = json.loads(done.stdout)["parts"]
    assert (
        "nothing in method=cg precond=amg precond.smoother=fsai reads precond.drop" in done.stderr
    )
    assert [(part["path"], part["kind"], part["level"]) for part in parts] == [
        ("method", "cg", 0),
        ("precond", "amg", 0),
        ("precond.coarsening", "smoothed_aggregation", 0),
        ("precond.smoother", "fsai", 0),
        ("precond.smoother", "fsai", 1),
        ("precond.coarse", "dense", 2),
    ]
    for key in "bytes", "setup_seconds", "apply_seconds":
        assert parts[1][key] > sum(part[key] for part in parts[2:]) > 0
    assert parts[3]["rows"] == 1600 and parts[3]["settings"] == "width=auto"


def test_method_none_neither_reduces_nor_multiplies(backend):
    words = ["solve", "--problem", "poisson2d:40", "--precond", "ilu", "--json", "--profile"]
    words += ["--method", "none", "--backend", backend.setting]
    result = json.loads(run(SPARGO, *words, env=backend.env).stdout)
    calls = {phase["phase"]: phase["calls"] for phase in result["profile"]}
    assert calls["triangular solve"] == 2 and not calls.keys() & {"product", "dot", "norm_2"}


@pytest.mark.large
def test_the_manuals_new_preconditioner_takes_one_file_and_one_line(tmp_path):
    """In a copy of the sources, which starts with the objects that are built already."""
    for folder in "base", "cli", "common", "cpu", "env", "include", "scripts":
        shutil.copytree(ROOT / folder, tmp_path / folder)
        if (BUILD / "objects" / folder).exists():
            shutil.copytree(BUILD / "objects" / folder, tmp_path / "build/objects" / folder)
    for file in "Makefile", "Make.inc", "Make.inc.in", "configure":
        shutil.copy2(ROOT / file, tmp_path)
    manual = (ROOT / "docs/architecture.md").read_text().partition("## Adding a preconditioner")[2]
    source, path = re.search(r"```c\n(/\* (\S+):.*?)```", manual, re.DOTALL).groups()
    (tmp_path / path).write_text(source)
    line, path = re.search(r"add the line `(.*?)` to \S+ in `(.*?)`", manual).groups()
    (tmp_path / path).write_text((ROOT / path).read_text().replace("X(none)", f"X(none) {line}"))
    make(tmp_path, "build/bin/spargo")

    def solve(*settings):
        words = [word for setting in settings for word in ("--set", setting)]
        words += ["--problem", "diffusion3d:12", "--backend", "cpu", "--json"]
        return json.loads(run(tmp_path / "build/bin/spargo", "solve", *words).stdout)

    alone = solve("precond=row_scaling", "precond.factor=4")
    assert alone["iterations"] == solve("precond=jacobi")["iterations"]
    assert alone["parts"][1]["settings"] == "factor=4"
    assert solve("precond=amg", "precond.smoother=row_scaling")["iterations"] < 25
