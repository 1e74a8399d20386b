"""The benchmark runs, and its arithmetic is right. Nothing here depends on speed."""

import json
import sys
import xml.etree.ElementTree as tree

import numpy as np
import pytest

import measure
import problems
from support.launch import BUILD, ROOT, run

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


def test_traffic_of_one_iteration():
    """Jacobi-CG sends one face of doubles to the one neighbour."""
    words = (BUILD / "bench" / "traffic", 6, "backend=cpu precond=jacobi")
    counted = json.loads(run(*words, ranks=2).stdout)
    assert (counted["most_messages"], counted["most_bytes"], counted["reductions"]) == (1, 288, 2)
