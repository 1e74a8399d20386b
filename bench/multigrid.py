"""Times solves with multigrid, writes the figures as JSON with a chart beside it, and prints
their tables.

With --page the tables also fill that page's regions, as in render.py. They are totals, phases,
levels and steps.
"""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import chart
import problems
from measure import ROOT, run
from render import fill_regions, table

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
    solves = {}
    for path in problems.cached(options.folder, options.names, options.scale, options.seed):
        command = ("bin/spargo", "solve", path, "--repeat", 2, "--json")
        solves[path.stem] = run(*command)
        solves[path.stem]["profiled"] = run(*command, "--precond", "amg", "--profile")
    scale = STEPS_SCALE * options.scale
    ends = [
        problems.cached(options.folder, [STEPS_PROBLEM], scale, options.seed + i)[0]
        for i in range(2)
    ]
    return {"scale": options.scale, "solves": solves, "steps": run("bench/steps", *ends)}


def beside_peers(results: dict[str, Any]) -> dict[str, chart.Pair]:
    """The peers' times hold for one scale, on a GPU."""
    pairs = {}
    for name, each in results["solves"].items():
        if results["scale"] == 1 and each["backend"] == "cuda" and name in PEERS:
            ours, (peer, ms) = 1e3 * (each["setup_seconds"] + each["solve_seconds"]), PEERS[name]
            pairs[name] = chart.Pair(
                name, ours, ms, f"{ours:.1f}, {ms / ours:.2f}x", f"{peer} {ms}"
            )
    return pairs


def mean_lead(pairs: dict[str, chart.Pair]) -> str:
    lead = geometric_mean(each.peer / each.ours for each in pairs.values())
    return f"{lead:.2f} times as fast as the best peer, as a geometric mean"


def totals_table(results: dict[str, Any]) -> str:
    headings = [
        "Problem",
        "Takes",
        "Iterations",
        "Set-up, ms",
        "Solve, ms",
        "Total, ms",
        "Peak, GB",
    ]
    rows, pairs = [], beside_peers(results)
    for name, each in results["solves"].items():
        times = [1e3 * each["setup_seconds"], 1e3 * each["solve_seconds"]]
        row = [name, f"{each['method']}, {each['precond']}", each["iterations"]]
        row += [*(f"{ms:.1f}" for ms in (*times, sum(times))), f"{each['peak_bytes'] / 1e9:.2f}"]
        if not each["converged"]:
            raise SystemExit(f"{name} did not converge")
        if pair := pairs.get(name):
            row += [pair.peer_text, f"{pair.peer / pair.ours:.2f}"]
        rows.append(row)
    if not pairs:
        return table(headings, rows)
    return f"{table([*headings, 'Best peer, ms', 'Ratio'], rows)}\n\nThat is {mean_lead(pairs)}."


def phases_table(solves: dict[str, Any]) -> str:
    def milliseconds(solve: dict[str, Any], phase: str) -> str:
        found = [each["most_seconds"] for each in solve["profile"] if each["phase"] == phase]
        return f"{1e3 * sum(found):.1f}"

    rows = (
        [name, *(milliseconds(each["profiled"], name) for each in solves.values())]
        for name in PHASES
    )
    return table(["Phase, ms", *solves], rows)


def levels_table(solves: dict[str, Any]) -> str:
    rows = (
        [
            name,
            f"{each['profiled']['operator_complexity']:.2f}",
            " → ".join(f"{level['rows']:,}" for level in each["profiled"]["hierarchy"]),
        ]
        for name, each in solves.items()
    )
    return table(["Problem", "Operator complexity", "Rows"], rows)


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
    tables = {
        "totals": totals_table(results),
        "phases": phases_table(results["solves"]),
        "levels": levels_table(results["solves"]),
        "steps": steps_table(results["steps"]),
    }
    print(*tables.values(), sep="\n\n")
    if pairs := beside_peers(results):
        title = "Set-up plus solve on an H100: milliseconds, shorter is better"
        legend = "Spargo, with no settings", "The best of hypre, AmgX and PETSc"
        drawn = chart.draw(title, mean_lead(pairs), legend, list(pairs.values()))
        options.output.with_suffix(".svg").write_text(drawn)
    if options.page:
        options.page.write_text(fill_regions(options.page.read_text(), options.output.stem, tables))


if __name__ == "__main__":
    main()
