"""Times solves with multigrid, writes the figures as JSON with a chart beside it, and prints
their tables.

With --page the tables also fill that page's regions, as in render.py. They are totals, phases,
levels and steps.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import chart
import problems
import solves
from measure import ROOT, run
from render import table, update_page

# The best peer's set-up plus solve, in ms, on an H100 at scale 1. See docs/performance.md.
PEERS = {
    "poisson7": ("hypre", 355),
    "diffusion7": ("hypre", 371),
    "convection7": ("hypre", 232),
    "fem27": ("hypre", 145),
    "elasticity": ("hypre", 217),
    "unstructured": ("hypre", 105),
    "small7": ("AmgX", 18),
}
PHASES = ["convert", "inspect", "scale_level", "spectrum", "strength", "aggregate", "transpose"]
PHASES += ["product_pattern", "product_values", "coarsest", "cycle"]
STEPS_PROBLEM, STEPS_SCALE = "diffusion7", 0.25


def measure(options: argparse.Namespace) -> dict[str, Any]:
    measured = {}
    for path in problems.cached(options.folder, options.names, options.scale, options.seed):
        command = ("bin/spargo", "solve", path, "--repeat", 2, "--json")
        measured[path.stem] = run(*command)
        measured[path.stem]["profiled"] = run(*command, "--precond", "amg", "--profile")
    scale = STEPS_SCALE * options.scale
    ends = [
        problems.cached(options.folder, [STEPS_PROBLEM], scale, options.seed + i)[0]
        for i in range(2)
    ]
    return {"scale": options.scale, "solves": measured, "steps": run("bench/steps", *ends)}


def beside_peers(results: dict[str, Any]) -> dict[str, chart.Pair]:
    """The peers' times hold for one scale, on a GPU."""
    on_gpu = {name: each for name, each in results["solves"].items() if each["backend"] == "cuda"}
    peers = {name: (f"{peer} {ms}", float(ms)) for name, (peer, ms) in PEERS.items()}
    return solves.beside(on_gpu, peers if results["scale"] == 1 else {})


def totals_table(results: dict[str, Any]) -> str:
    headings = ["Problem", *solves.TIME_HEADINGS, "Peak, GB"]
    rows, pairs = [], beside_peers(results)
    for name, each in results["solves"].items():
        if not each["converged"]:
            raise SystemExit(f"{name} did not converge")
        row = [name, *solves.time_cells(each), f"{each['peak_bytes'] / 1e9:.2f}"]
        rows.append(row + solves.peer_cells(pairs.get(name)) if pairs else row)
    if not pairs:
        return table(headings, rows)
    lead = solves.mean_lead(pairs, "the best peer")
    return f"{table([*headings, 'Best peer, ms', 'Ratio'], rows)}\n\nThat is {lead}."


def steps_table(steps: list[dict[str, Any]]) -> str:
    rows = (
        [
            *(each["reuse"], f"{each['seconds']:.2f}", f"{1e3 * each['later_setup_seconds']:.1f}"),
            *(f"{each['iterations']:,}", each["last_iterations"]),
        ]
        for each in steps
    )
    return table(
        ["`reuse`", "All steps, s", "A later set-up, ms", "Iterations", "In the last"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    problems.add_problem_options(parser)
    parser.set_defaults(names=list(PEERS))
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the problems' files")
    add("--page", type=Path)
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_intermixed_args()
    if not options.measured:
        options.output.write_text(json.dumps(measure(options), indent=1) + "\n")
    results = json.loads(options.output.read_text())
    profiled = {name: each["profiled"] for name, each in results["solves"].items()}
    tables = {
        "totals": totals_table(results),
        "phases": solves.phases_table(profiled, PHASES),
        "levels": solves.levels_table(profiled),
        "steps": steps_table(results["steps"]),
    }
    print(*tables.values(), sep="\n\n")
    if pairs := beside_peers(results):
        title = "Set-up plus solve on an H100: milliseconds, shorter is better"
        legend = "Spargo, with no settings", "The best of hypre, AmgX and PETSc"
        lead = solves.mean_lead(pairs, "the best peer")
        drawn = chart.draw(title, lead, legend, list(pairs.values()))
        options.output.with_suffix(".svg").write_text(drawn)
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
