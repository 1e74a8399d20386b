"""The tables of solves that `spargo solve --json` reports, by the name of their problem."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

import chart
from render import table

Solves = dict[str, Any]


def total_seconds(solve: dict[str, Any]) -> float:
    return float(solve["setup_seconds"] + solve["solve_seconds"])


def beside(solves: Solves, peers: dict[str, tuple[str, float]]) -> dict[str, chart.Pair]:
    """`peers` holds a description and milliseconds, for some of the problems."""
    pairs = {}
    for name, each in solves.items():
        if name in peers:
            ours, (text, ms) = 1e3 * total_seconds(each), peers[name]
            pairs[name] = chart.Pair(name, ours, ms, f"{ours:.1f}, {ms / ours:.2f}x", text)
    return pairs


def mean_lead(pairs: dict[str, chart.Pair], peer: str) -> str:
    lead = geometric_mean(each.peer / each.ours for each in pairs.values())
    return f"{lead:.2f} times as fast as {peer}, as a geometric mean"


TIME_HEADINGS = ["Takes", "Iterations", "Set-up, ms", "Solve, ms", "Total, ms"]


def time_cells(solve: dict[str, Any]) -> list[object]:
    times = solve["setup_seconds"], solve["solve_seconds"], total_seconds(solve)
    took = f"{solve['method']}, {solve['precond']}"
    return [took, solve["iterations"], *(f"{1e3 * seconds:.1f}" for seconds in times)]


def peer_cells(pair: chart.Pair | None) -> list[object]:
    return [pair.peer_text, f"{pair.peer / pair.ours:.2f}"] if pair else ["", ""]


def phases_table(profiled: Solves, phases: Iterable[str] = ()) -> str:
    """By default, of every phase."""

    def milliseconds(solve: dict[str, Any], phase: str) -> str:
        found = [each["most_seconds"] for each in solve["profile"] if each["phase"] == phase]
        return f"{1e3 * sum(found):.1f}"

    seen = (each["phase"] for solve in profiled.values() for each in solve["profile"])
    rows = (
        [name, *(milliseconds(each, name) for each in profiled.values())]
        for name in dict.fromkeys(phases or seen)
    )
    return table(["Phase, ms", *profiled], rows)


def levels_table(solves: Solves) -> str:
    rows = (
        [
            name,
            f"{each['operator_complexity']:.2f}",
            " → ".join(f"{level['rows']:,}" for level in each["hierarchy"]),
        ]
        for name, each in solves.items()
        if "hierarchy" in each
    )
    return table(["Problem", "Operator complexity", "Rows"], rows)
