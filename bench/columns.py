"""Times solves for a block of right-hand sides beside one, on the same set-up, writes the figures
as JSON, and prints their table.

With --page the table also fills that page's region, as in render.py. It is blocks.
"""

import argparse
import json
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scipy.io

import applications
import petsc_file
import spargo
from measure import LARGEST_RESIDUAL, ROOT
from render import table, update_page

WIDTHS, REPEATS = (1, 2, 4, 8), 3
KEPT_KEYS = ("method", "precond", "iterations", "columns_together", "relative_residual")


def time_system(path: Path, context: spargo.Context, seed: int) -> dict[str, Any]:
    a, load = petsc_file.read_system(path)
    hint = path.with_suffix(".coordinates.mtx")
    matrix = spargo.Matrix(a, context=context)
    solver = spargo.Solver(matrix, coordinates=scipy.io.mmread(hint) if hint.exists() else None)
    factors = np.random.default_rng(seed).uniform(0, 2, (len(load), max(WIDTHS)))
    b = np.asfortranarray(load[:, None] * factors)
    measured = {}
    for width in WIDTHS:
        seconds = []
        for _ in range(REPEATS):
            x = solver.solve(b[:, :width])
            seconds.append(solver.report["solve_seconds"])
        residuals = np.linalg.norm(b[:, :width] - a @ x, axis=0)
        if np.any(residuals > LARGEST_RESIDUAL * np.linalg.norm(b[:, :width], axis=0)):
            raise SystemExit(f"{path.stem} was not solved for {width} columns")
        measured[str(width)] = {key: solver.report[key] for key in KEPT_KEYS}
        measured[str(width)]["solve_seconds"] = median(seconds)
    return measured


def blocks_table(results: dict[str, Any]) -> str:
    rows = []
    for name, measured in results["systems"].items():
        one, *_, widest = each = list(measured.values())
        cells = (f"{1e3 * solve['solve_seconds']:.1f} ({solve['iterations']})" for solve in each)
        ratio = widest["solve_seconds"] / one["solve_seconds"]
        rows.append([name, f"{widest['method']}, {widest['precond']}", *cells, f"{ratio:.2f}"])
    headings = (f"{width}, ms" for width in WIDTHS)
    text = table(["System", "Takes", *headings, f"{max(WIDTHS)} over 1"], rows)
    return f"{results['device']}, one rank.\n\n{text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    applications.add_system_options(parser, ["heat", "bracket", "transport"])
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the systems' files")
    add("--backend", default="cuda")
    add("--page", type=Path)
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_intermixed_args()
    if not options.measured:
        paths = applications.cached(options.folder, options.names, options.coarser, options.seed)
        context = spargo.Context(backend=options.backend)
        systems = {path.stem: time_system(path, context, options.seed) for path in paths}
        results = {"device": context.report["name"], "systems": systems}
        options.output.write_text(json.dumps(results, indent=1) + "\n")
    tables = {"blocks": blocks_table(json.loads(options.output.read_text()))}
    print(*tables.values())
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
