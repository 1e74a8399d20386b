"""The benchmark runs, and its arithmetic is right. Nothing here depends on speed."""

import argparse
import json
import os
import sys
import time
import xml.etree.ElementTree as tree

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import choices
import family
import measure
import modes
import petsc_file
import petsc_solve
import problems
import real_meshes
import slepc_modes
import worker
from support.launch import BUILD, ROOT, WITH_PACKAGE, run

PAGE = """before
<!-- bench trial products -->
old
<!-- end -->
<!-- bench other vectors -->
kept
<!-- end -->
"""


def script(name, *arguments, **options):
    return run(sys.executable, ROOT / "bench" / f"{name}.py", *arguments, **options)


def invented(milliseconds):
    each = {"chosen": "dia", "convert_seconds": 0.012, "bytes": 1.6e9, "relative_error": 0}
    results = [each | {"format": name, "seconds": ms / 1e3} for name, ms in milliseconds.items()]
    return {"rows": 10**7, "cols": 4 * 10**7, "entries": 70, "backend": "cuda", "results": results}


def test_tables_follow_from_the_times(tmp_path):
    peers = {"cusparse_csr": 6, "cusparse_csr_alg1": 4, "cusparse_bsr": 0.1}
    solve = {"method": "cg", "precond": "jacobi", "iterations": 10, "reason": "limit"}
    solve |= {"setup_seconds": 0.5, "solve_seconds": 2, "peak_bytes": 3e9}
    results = {
        "scale": 1,
        "seed": 1,
        "device": "A <&> B",
        "products": {
            "poisson7": invented(peers | {"auto": 1, "dia": 0.8, "cusparse_sell": 2}),
            "fem27": invented(peers | {"auto": 0.5, "hll": 2}),
            "small7": invented(peers | {"auto": 100}),
        },
        "columns": {"fem27": invented({"hll": 5}) | {"columns": 8}},
        "solves": {"fem27": [solve | {"peer": {"name": "P", "iterations": 5, "solve_seconds": 3}}]},
        "vectors": {"entries": 8, "copy_gb_s": 4000, "results": []},
    }
    (tmp_path / "trial.json").write_text(json.dumps(results))
    (tmp_path / "page.md").write_text(PAGE)
    printed = script("render", tmp_path / "trial.json", "--page", tmp_path / "page.md").stdout
    page = (tmp_path / "page.md").read_text()
    assert "| poisson7 | 10,000,000 | 70 | dia | 1.000 | 2,000 | 50% | 2.000 | 2.00 |" in page
    assert "4.00 times as fast as cuSPARSE's best, as a geometric mean over 2" in page
    assert "\nold\n" not in page and page.startswith("before") and "\nkept\n" in page
    assert "| poisson7 | dia | dia | 1.25 | 12.00 | 3.0 |" in printed
    assert "| fem27 | hll | 8 | 2.000 | 5.000 | 2.50 |" in printed
    assert "| 10 | limit | 200.000 | 500.0 | 2,000.0 | 3.00 | 600.000 | 3.00 |" in printed
    assert "A <&> B" in tree.parse(tmp_path / "trial.svg").find("{*}title").text


@pytest.mark.parametrize("error", [1e-6, None])
def test_a_wrong_product_is_no_result(error):
    measured = invented({"auto": 1, "csr": 2})
    measured["results"][1]["relative_error"] = error
    assert measure.wrong_products({"products": {"a": measured}, "columns": {}}) == ["a in csr"]


def test_rounded_elasticity_differs_only_by_rounding():
    exact, rounded = (
        problems.PROBLEMS[name](0.001, np.random.default_rng(1))
        for name in ("elasticity", "elasticity_rounded")
    )
    assert (exact != exact.T).nnz == 0 < (rounded != rounded.T).nnz
    assert abs(exact - rounded).max() < 1e-15 * abs(rounded).max()


def test_a_tiny_run(tmp_path):
    output = tmp_path / "tiny.json"
    sizes = ("--scale", 0.0005, "--vector-entries", 4096, "--backend", "cpu")
    script("measure", output, "fem27", "powerlaw", "--folder", tmp_path, *sizes)
    printed = script("render", output).stdout
    for row in ("| fem27 | 2,197 |", "| powerlaw | 2,048 |", "| fem27 | hll | 8 |", "| dot | 8 |"):
        assert row in printed


def test_a_tiny_run_of_multigrid(tmp_path):
    options = ("--folder", tmp_path, "--scale", 0.0005)
    printed = script("multigrid", tmp_path / "tiny.json", "fem27", *options).stdout
    assert "| 2,197 → " in printed and "| product_values |" in printed
    keep, *others = json.loads((tmp_path / "tiny.json").read_text())["steps"]
    assert keep["iterations"] > max(other["iterations"] for other in others)


def test_a_tiny_run_of_real_meshes(tmp_path):
    output, page = tmp_path / "tiny.json", tmp_path / "page.md"
    page.write_text("<!-- bench tiny totals -->\n<!-- end -->\n")
    options = ("--coarser", 4, "--folder", tmp_path, "--backend", "cpu", "--set", "precond=amg")
    names = ("reservoir", "bracket")
    printed = script("real_meshes", output, *names, *options, "--profile", "--page", page).stdout
    assert "| cycle |" in printed and "| bracket |" in page.read_text()
    assert "with `precond=amg`" in printed and "hypre" not in printed
    bracket = json.loads(output.read_text())["solves"]["bracket"]
    assert 0 < bracket["checked_residual"] == pytest.approx(bracket["relative_residual"], rel=0.1)
    assert bracket["hierarchy"][1]["rows"] % 6 == 0 and str(tmp_path) not in output.read_text()

    # A file that exists is used again, and a rough x is no result.
    path = tmp_path / "coarser-4-seed-1" / "reservoir.petsc"
    a, b = petsc_file.read_system(path)
    petsc_file.write(path, a[:999, :999], b[:999] + 1)
    failed = script("real_meshes", output, names[0], *options, "--set", "rtol=1e-3", status=1)
    assert json.loads(output.read_text())["solves"]["reservoir"]["rows"] == 999
    assert "not solved: reservoir" in failed.stderr


def test_a_tiny_run_of_columns(tmp_path):
    options = ("bracket", "--coarser", 4, "--folder", tmp_path, "--backend", "cpu")
    printed = script("columns", tmp_path / "tiny.json", *options, env=WITH_PACKAGE).stdout
    measured = json.loads((tmp_path / "tiny.json").read_text())["systems"]["bracket"]
    assert f"{measured['8']['solve_seconds'] / measured['1']['solve_seconds']:.2f} |" in printed


def test_hypre_stands_only_beside_runs_like_its_own():
    solve = {"rows": 9, "entries": 10, "method": "cg", "precond": "amg", "iterations": 7}
    solve |= {"setup_seconds": 0.02, "peak_bytes": 700, "checked_residual": 1e-9}
    solved = {"heat": solve | {"solve_seconds": 0.033}, "bracket": solve | {"solve_seconds": 0.442}}
    results = {"coarser": 0, "seed": 1, "ranks": 1, "set": [], "device": "NVIDIA H100"}
    text = real_meshes.totals_table(results, solved, real_meshes.beside_hypre(results, solved))
    assert "| 7 | 20.0 | 33.0 | 53.0 | 3.5 | 1e-09 | 46 + 60 (25) | 2.00 |" in text
    assert "1.00 times as fast as hypre, as a geometric mean over these 2" in text
    for change in {"coarser": 1}, {"seed": 2}, {"ranks": 4}, {"device": "NVIDIA H200"}:
        assert not real_meshes.beside_hypre(results | change, solved)


@pytest.mark.skipif(not petsc_solve.LIBRARY, reason=petsc_solve.MISSING)
def test_a_tiny_run_on_one_core(tmp_path):
    output = tmp_path / "tiny.json"
    options = ("reservoir", "unstructured", "--coarser", 2, "--turns", 1, "--folder", tmp_path)
    printed = script("one_core", output, *options, env=WITH_PACKAGE).stdout
    results = json.loads(output.read_text())
    jacobi = results["iterations"]["unstructured"]
    assert abs(jacobi["iterations"] - jacobi["peer"]["iterations"]) <= 10
    assert results["solves"]["reservoir"]["peer"]["iterations"] < 50
    assert "as fast as hypre under PETSc" in printed and "| unstructured | 3,125 |" in printed


@pytest.mark.skipif(not slepc_modes.LIBRARY, reason=slepc_modes.MISSING)
def test_a_tiny_run_of_modes(tmp_path):
    member, folder = family.member("elasticity3d", 400, 1), tmp_path / "coarser-0-seed-1"
    folder.mkdir()
    petsc_file.write(folder / "bracket.petsc", member.a, member.b)
    scipy.io.mmwrite(folder / "bracket.coordinates.mtx", member.coordinates)
    output, page = tmp_path / "tiny.json", tmp_path / "page.md"
    page.write_text("<!-- bench tiny totals -->\n<!-- end -->\n")
    options = ("--turns", 1, "--folder", tmp_path, "--page", page)
    script("modes", output, "cpu", *options, env=WITH_PACKAGE)
    searches = json.loads(output.read_text())["searches"]
    exact = np.linalg.eigvalsh(member.a.toarray())[:10]
    assert len(searches) == 5 and "| hypre's BoomerAMG |" in page.read_text()
    for each in searches:
        assert each["values"] == pytest.approx(exact, rel=1e-8) and each["relative_residual"] < 1e-4


def test_the_ratios_of_modes_follow_from_the_times():
    ours = {"name": "S", "precond": "amg", "iterations": 19, "seconds": 0.3, "values": [1, 2]}
    ours |= {"relative_residual": 1e-9, "rows": 1000, "one_solve_seconds": 0.05}
    peer = ours | {"name": "P", "seconds": 21, "values": [1, 2.2], "was_cut_off": True}
    text = modes.totals_table({"device": "A", "searches": [ours, peer]})
    assert "| P | amg | 19, cut off | 21,000 | 70.0 | 1e-09 | 1e-01 |" in text
    assert "takes 50.0 ms. Spargo's modes take 6.0 times that" in text


@pytest.mark.parametrize("name", family.MEMBERS)
def test_a_member_is_seeded_and_is_what_it_claims(name):
    member, same, other = (family.member(name, 400, seed) for seed in (1, 1, 2))
    assert (member.a != same.a).nnz == 0 and np.array_equal(member.b, same.b)
    assert not np.array_equal(member.b, other.b)
    a = member.a.toarray()
    assert 300 < len(a) < 500 and np.linalg.cond(a) < 1e8
    assert member.is_hermitian == np.allclose(a, a.conj().T)
    assert member.is_definite == (member.is_hermitian and np.linalg.eigvalsh(a)[0] > 0)
    if member.coordinates is not None:
        x, y = member.coordinates.T[:2]
        rotation = np.zeros(member.coordinates.shape)
        rotation[:, 0], rotation[:, 1] = -y, x
        forces = (a @ rotation.ravel()).reshape(-1, member.block_size)
        assert np.allclose(forces[x > 0], 0) and not np.allclose(forces[x == 0], 0)


def test_a_worker_comes_back_after_an_overrun_and_a_crash():
    ours = worker.Worker()
    with pytest.raises(worker.Overran):
        ours.call(time.sleep, 60, seconds=0.01)
    with pytest.raises(worker.Lost, match="crashed"):
        ours.call(os._exit, 1)
    assert ours.call(abs, -2) == 2
    ours.close()


def test_a_choice_is_skipped_only_if_it_is_dear_and_sure_to_lose():
    class Scripted:
        process = True

        def call(self, function, *arguments, seconds=None):
            if function is choices.load:
                return {"rows": self.rows, "entries": 0, "choices": ["direct", "cg amg"]}
            return self.runs[arguments[0]]

    def outcomes(rows, auto, exhaustive=False):
        scripted.rows, scripted.runs["auto"] = rows, choices.Run("solved", auto)
        options = argparse.Namespace(backend="", threads="", limit=99, exhaustive=exhaustive)
        held = choices.Contest(scripted, None, forecasts, options).hold()
        return [run["outcome"] for run in held["runs"].values()][1:]

    scripted, forecasts = Scripted(), {}
    slow = choices.Run("cut off", 0.2, setup_seconds=0.2)
    scripted.runs = {"direct": slow, "cg amg": slow}
    assert outcomes(100, auto=0.01) == ["cut off", "cut off"]
    assert outcomes(1000, auto=0.1) == ["skipped", "cut off"]
    assert outcomes(1000, auto=5) == ["cut off", "cut off"]
    assert outcomes(10000, auto=0.1, exhaustive=True) == ["cut off", "cut off"]


def test_the_ratios_of_auto_follow_from_the_times():
    def case(size, outcome, **named):
        runs = {name: {"outcome": how, "seconds": took} for name, (how, took) in named.items()}
        auto = {"outcome": outcome, "seconds": 3, "took": "amg"}
        return {"name": "plate", "size": size, "runs": runs | {"auto": auto}}

    members = [
        case(1, "solved", direct=("solved", 2), ilut=("wrong", 1)),
        case(2, "solved", direct=("cut off", 4), ilut=("skipped", 0)),
        case(3, "killed", direct=("solved", 2)),
        {"name": "plate", "size": 4},
    ]
    machine = {"name": "A", "backend": "cpu", "threads": 1}
    text = choices.ratios_table({"seed": 1, "limit": 9, "machine": machine, "members": members})
    assert "| plate | 1.50 amg | 1.00 amg | unsolved | not run |" in text
    assert "worst ratio is 1.50" in text and "solved 2 of 3" in text and "1 were skipped" in text


def test_a_tiny_run_of_choices(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- bench tiny ratios -->\n<!-- end -->\n")
    options = ("--members", "elasticity2d", "helmholtz3d", "--sizes", 100, 300, "--page", page)
    script("choices", tmp_path / "tiny.json", *options, "--backend", "cpu", env=WITH_PACKAGE)
    assert "| helmholtz3d | " in page.read_text() and "solved 4 of 4" in page.read_text()
    before = json.loads((tmp_path / "tiny.json").read_text())["members"]
    options = ("--members", "elasticity2d", "--sizes", 100, "--update", "--backend", "cpu")
    script("choices", tmp_path / "tiny.json", *options, env=WITH_PACKAGE)
    after = json.loads((tmp_path / "tiny.json").read_text())["members"]
    assert after[0] != before[0] and after[1:] == before[1:]


def test_a_tiny_run_of_public_matrices(tmp_path):
    matrices = {"roads": family.member("roads", 100, 1).a, "wide": sp.eye_array(2, 3)}
    matrices["singular"] = sp.csr_array(np.ones((2, 2)))
    (tmp_path / "real").mkdir()
    index = "file\trows\tcols\n"
    for name, a in matrices.items():
        scipy.io.mmwrite(tmp_path / "real" / f"{name}.mtx", a)
        index += f"real/{name}.mtx\t{a.shape[0]}\t{a.shape[1]}\n"
    (tmp_path / "INDEX.tsv").write_text(index)
    output = tmp_path / "tiny.json"
    printed = script("public", output, "--folder", tmp_path, env=WITH_PACKAGE).stdout
    roads = json.loads(output.read_text())["matrices"]["roads"]
    assert f"{roads['spargo']['seconds'] / roads['splu']['seconds']:.2f} times as long" in printed
    assert "Of 2 systems Spargo solves 2, and splu 1." in printed


def test_traffic_of_one_iteration():
    """Jacobi-CG sends one face of doubles to the one neighbour."""
    words = (BUILD / "bench" / "traffic", 6, "backend=cpu precond=jacobi")
    counted = json.loads(run(*words, ranks=2).stdout)["iteration"]
    assert (counted["most_messages"], counted["most_bytes"], counted["reductions"]) == (1, 288, 2)
