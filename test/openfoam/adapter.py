"""For `make test-openfoam`: two of OpenFOAM's tutorials and some small cases, beside GAMG."""

import re
import shutil

import channels
import numpy as np
import pytest
from channels import STEPS, TIGHT
from foam_case import Case, solves_in

from support.launch import CHECKING, ROOT, run

RANKS = pytest.mark.parametrize("ranks", [1, 2])
PITZ_DAILY_FIELDS = ("U", "p", "k", "epsilon")
EVERY_FIELD = '".*"'
# Both solvers reach 1e-12 in OpenFOAM's norm.
SAME_ANSWER = 1e-7
# One application of the inverse leaves only rounding, unless the matrix was copied wrongly.
EXACT = "maxIter 1; spargo { method none; precond dense; }"


def with_spargo(case, controls=""):
    case.solve_with(f"solver spargo; {TIGHT} {controls}", EVERY_FIELD)
    return case


def difference(case, reference, field):
    ours, theirs = case.field(field), reference.field(field)
    relative = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    print(f"{field} differs by {relative:.1e}")
    return relative


def described(log, field, key):
    """What `log 2;` says of each solve of a field."""
    blocks = re.findall(rf"((?:    \w+: .*\n)+)spargo:  Solving for {field},", log)
    return [re.search(rf"    {key}: (.*)", block)[1] for block in blocks]


def pitz_daily(folder):
    case = Case.from_tutorial(folder, "simpleFoam", "pitzDaily")
    case.amend("system/controlDict", "#remove functions")
    return case


def cavity(folder):
    return Case.from_tutorial(folder, "icoFoam", "cavity/cavity")


def short_cavity(folder, pressure):
    case = cavity(folder)
    case.amend("system/controlDict", "endTime 0.025;")
    for entry in ("p", "pFinal"):
        case.solve_with(f"solver spargo; {pressure}", entry)
    return case


@RANKS
def test_pitz_daily_converges_to_gamgs_answer(tmp_path, ranks):
    ours, theirs = pitz_daily(tmp_path / "spargo"), pitz_daily(tmp_path / "GAMG")
    ours.solve_with("solver spargo;", "p")
    logs = ours.run(ranks), theirs.run(ranks)
    assert [solves_in(log, "p")[-1].solver for log in logs] == ["spargo", "GAMG"]
    steps = [int(re.search(r"SIMPLE solution converged in (\d+)", log)[1]) for log in logs]
    print(f"steps: {steps}")
    assert steps[0] <= 1.1 * steps[1]
    # The tutorial stops at residuals of 1e-3, and of 1e-2 for the pressure, while it still drifts.
    assert max(difference(ours, theirs, field) for field in PITZ_DAILY_FIELDS) < 1e-2


@RANKS
def test_pitz_daily_settles_at_gamgs_answer_in_every_field(tmp_path, ranks):
    """By step 500 the residuals have stopped falling, with either solver."""
    ours, theirs = pitz_daily(tmp_path / "spargo"), pitz_daily(tmp_path / "GAMG")
    for entry in ("p", '"(U|k|epsilon|omega|f|v2)"'):
        ours.solve_with("solver spargo; tolerance 1e-10;", entry)
        theirs.solve_with("tolerance 1e-10;", entry)
    for case in (ours, theirs):
        case.amend("system/controlDict", "endTime 500;")
        case.amend("system/fvSolution", "SIMPLE { residualControl { p 0; } }")
    assert {solve.solver for solve in solves_in(ours.run(ranks))} == {"spargo"}
    theirs.run(ranks)
    assert max(difference(ours, theirs, field) for field in PITZ_DAILY_FIELDS) < 1e-3


@RANKS
def test_cavity_has_gamgs_answer(tmp_path, ranks):
    ours, theirs = cavity(tmp_path / "spargo"), cavity(tmp_path / "GAMG")
    for entry in ("p", "pFinal", "U"):
        ours.solve_with(f"solver spargo; {TIGHT}", entry)
        theirs.solve_with(f"solver GAMG; smoother GaussSeidel; {TIGHT}", entry)
    solves, references = solves_in(ours.run(ranks)), solves_in(theirs.run(ranks))
    assert {solve.solver for solve in solves} == {"spargo"}
    assert max(solve.final for solve in solves) < 1e-12
    # The norm is the same.
    initial = [[solve.initial for solve in log[:40]] for log in (solves, references)]
    assert initial[0] == pytest.approx(initial[1], rel=1e-6)
    assert max(difference(ours, theirs, field) for field in "Up") < SAME_ANSWER


# A cut across x makes the cyclic patches processorCyclic. One across y leaves them cyclic.
SHAPES = [
    pytest.param(make, ranks, cut, id=f"{make.__name__}-{ranks}{cut}")
    for make, cuts in [
        (channels.channel, "xy"),
        (channels.rotational, "xy"),
        (channels.jump, "y"),
        (channels.moving, "x"),
    ]
    for ranks, cut in [(1, ""), *((2, cut) for cut in cuts)]
]


@pytest.mark.parametrize(("make", "ranks", "cut"), SHAPES)
def test_coupled_patches_give_gamgs_answer(tmp_path, make, ranks, cut):
    ours, theirs = with_spargo(make(tmp_path / "spargo")), make(tmp_path / "GAMG")
    assert {solve.solver for solve in solves_in(ours.run(ranks, cut))} == {"spargo"}
    assert {solve.solver for solve in solves_in(theirs.run(ranks, cut))} == {"GAMG"}
    assert max(difference(ours, theirs, field) for field in "Up") < SAME_ANSWER


@pytest.mark.parametrize(("make", "ranks", "cut"), SHAPES)
def test_the_matrix_is_copied_exactly(tmp_path, make, ranks, cut):
    solves = solves_in(with_spargo(make(tmp_path), EXACT).run(ranks, cut))
    assert len(solves) >= 4 * STEPS
    assert max(solve.iterations for solve in solves) == 1
    assert max(solve.final for solve in solves) < 1e-11


@RANKS
def test_a_refined_mesh_gets_a_new_pattern(tmp_path, ranks):
    ours = with_spargo(channels.refining(tmp_path / "spargo"), "log 2;")
    theirs = channels.refining(tmp_path / "GAMG")
    log = ours.run(ranks)
    theirs.run(ranks)
    changes = [pair for pair in re.findall(r"Refined from (\d+) to (\d+)", log) if len({*pair}) > 1]
    assert len(changes) >= 2
    assert described(log, "p", "patterns")[-1] == str(1 + len(changes))
    assert max(difference(ours, theirs, field) for field in "Up") < SAME_ANSWER


@RANKS
def test_the_set_up_is_kept_between_steps(tmp_path, ranks):
    case = with_spargo(channels.moving(tmp_path), "log 2; spargo { precond amg; reuse refresh; }")
    log = case.run(ranks)
    assert set(described(log, "p", "patterns")) == {"1"}
    # The two correctors of a step share their matrix.
    assert described(log, "p", "setups") == [str(1 + solve // 2) for solve in range(2 * STEPS)]


def test_p_and_p_final_keep_their_own_settings(tmp_path):
    case = short_cavity(tmp_path / "case", "log 2;")
    case.solve_with("spargo { method cg; precond amg; precond.strength 0.25; }", "p")
    case.solve_with("spargo { method gmres; precond ilu; restart 12; }", "pFinal")
    log = case.run()
    chosen, setups = described(log, "p", "chosen"), described(log, "p", "setups")
    assert all("method=cg precond=amg" in text for text in chosen[::2])
    assert all("method=gmres precond=ilu" in text for text in chosen[1::2])
    assert setups[-2:] == ["5", "5"]


def test_the_environment_reaches_a_field_by_its_name(tmp_path):
    env = {"SPARGO_OPTIONS": "backend=cpu threads=2 Ux:precond=sgs"}
    log = with_spargo(channels.channel(tmp_path), "log 2;").run(env=env)
    assert "precond=sgs" in described(log, "Ux", "chosen")[0]
    assert "precond=sgs" not in described(log, "Uy", "chosen")[0]


@RANKS
def test_it_runs_on_a_backend_with_memory_of_its_own(tmp_path, ranks):
    case = with_spargo(channels.channel(tmp_path), "log 2; spargo { precond amg; }")
    log = case.run(ranks, backend=CHECKING)
    assert set(described(log, "p", "backend")) == {"cuda"}
    assert max(solve.final for solve in solves_in(log)) < 1e-12


def test_a_rank_may_have_no_cells(tmp_path):
    ours, theirs = with_spargo(channels.channel(tmp_path / "a")), channels.channel(tmp_path / "b")
    ours.write("constant/owners", "96 {1}", "labelList")
    ours.run(2, cut=None)
    theirs.run()
    assert (ours.folder / "processor0/0.06").exists()
    shutil.rmtree(ours.folder / "processor0")
    assert max(difference(ours, theirs, field) for field in "Up") < SAME_ANSWER


@RANKS
def test_it_solves_gamgs_coarsest_level(tmp_path, ranks):
    ours, theirs = channels.channel(tmp_path / "spargo"), channels.channel(tmp_path / "GAMG")
    coarsest = "coarsestLevelCorr { solver spargo; tolerance 0; relTol 1e-3; log 2; }"
    ours.solve_with(f"solver GAMG; smoother DICGaussSeidel; {TIGHT} {coarsest}", '"p.*"')
    assert "    chosen: " in ours.run(ranks)
    theirs.run(ranks)
    assert difference(ours, theirs, "p") < SAME_ANSWER


JACOBI = "spargo { method cg; precond jacobi; }"


@pytest.mark.parametrize(
    ("controls", "holds"),
    [
        ("tolerance 1e-5; relTol 0;", lambda s: 1e-7 < s.final < 1e-5),
        ("tolerance 0; relTol 0.01;", lambda s: 1e-4 < s.final / s.initial < 0.01),
        ("tolerance 1e-5; relTol 0; norm none;", lambda s: s.final < 1e-5 and s.initial < 0.1),
        ("tolerance 2;", lambda s: s.iterations == 0 and s.final == s.initial),
        (f"{TIGHT} maxIter 3;", lambda s: s.iterations == 3 and s.final != s.initial),
        ("tolerance 2; minIter 4;", lambda s: s.iterations >= 4 and s.final != s.initial),
        ("tolerance 2; minIter 4; maxIter 2;", lambda s: s.iterations == 4),
        ("tolerance 0; relTol 0;", lambda s: s.final < 1e-13 and s.iterations < 1000),
    ],
    ids=["tolerance", "relTol", "norm", "met", "maxIter", "minIter", "both", "rounding"],
)
def test_it_stops_as_the_controls_say(tmp_path, controls, holds):
    log = short_cavity(tmp_path / "case", f"{controls} {JACOBI}").run()
    solves = solves_in(log, "p")
    assert len(solves) == 10 and "Warning" not in log
    assert [solve for solve in solves if not holds(solve)] == []


def test_a_failed_solve_warns_and_does_no_harm(tmp_path):
    diverging = "spargo { method richardson; precond jacobi; method.damping 1.9e3; }"
    log = short_cavity(tmp_path / "case", diverging).run()
    assert "The solve for p ended as divergence" in log
    assert all(solve.final == solve.initial for solve in solves_in(log, "p"))


@RANKS
def test_an_interpolated_patch_is_refused_by_name(tmp_path, ranks):
    log = with_spargo(channels.interpolated(tmp_path)).run(ranks, "y", status=1)
    assert "cannot couple the cyclicAMI condition of Ux on patch left" in log


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("precond ilux;", "ilux"),
        ("precnd amg;", "precnd"),
        ("rtol 1e-3;", "rtol is the adapter's"),
        ("precond { smoother ilu; }", "precond needs one word or number"),
        ("precond amg ilu;", "precond needs one word or number"),
    ],
)
def test_bad_settings_are_fatal_errors(tmp_path, settings, message):
    log = short_cavity(tmp_path / "case", f"spargo {{ {settings} }}").run(status=1)
    assert re.search(f"(?s)FOAM FATAL.*{message}", log)


def test_a_library_on_another_mpi_is_refused(tmp_path):
    if "libmpi.so.12" in run("readelf", "--dynamic", ROOT / "build/lib/libspargo.so").stdout:
        pytest.skip("the usual build has MPICH too")
    env = {"LD_LIBRARY_PATH": str(ROOT / "build/lib")}
    log = with_spargo(channels.channel(tmp_path)).run(2, env=env, status=1)
    assert re.search(r"runs on the MPI of \S+, but \S+libspargo.so.1 was built with that of", log)
