"""Times what one GPU can show of the distributed paths, writes the figures as JSON, and prints
their tables: ranks that pool their solves, and one rank that is its own neighbour.

With --page the tables also fill that page's regions, as in render.py. They are pools and neighbour.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import applications
import real_meshes
import solves
from measure import ROOT, run
from render import table, update_page

POOLED_SYSTEM = "heat"
PATHS = {
    "Plain": [],
    "NCCL": ["own_neighbour=yes", "halo_transport=nccl"],
    "MPI": ["own_neighbour=yes", "halo_transport=staging"],
}


def time_pools(options: argparse.Namespace) -> dict[str, Any]:
    (path,) = applications.cached(options.folder, [POOLED_SYSTEM], options.coarser, 1)
    measured = {}
    for ranks in options.ranks:
        asked = {**vars(options), "ranks": ranks, "set": [], "products": False}
        solve = real_meshes.time_system(path, argparse.Namespace(**asked))
        if not real_meshes.is_solved(solve):
            raise SystemExit(f"{POOLED_SYSTEM} was not solved on {ranks} ranks")
        measured[str(ranks)] = solve
    return measured


def time_paths(side: int, precond: str, backend: str) -> dict[str, Any]:
    words = ["solve", "--problem", f"poisson3d:{side}", "--precond", precond, "--backend", backend]
    measured = {}
    for name, settings in PATHS.items():
        flags = [word for setting in settings for word in ("--set", setting)]
        measured[name] = run("bin/spargo", *words, *flags, "--repeat", 2, "--json")
        if not measured[name]["converged"]:
            raise SystemExit(f"{precond} did not converge on the path {name}")
    return measured


def pools_table(pools: dict[str, Any]) -> str:
    first = solves.total_seconds(next(iter(pools.values())))
    rows = (
        [ranks, *solves.time_cells(each)[1:], f"{solves.total_seconds(each) / first:.2f}"]
        for ranks, each in pools.items()
    )
    return table(["Ranks", *solves.TIME_HEADINGS[1:], "Over the first"], rows)


def neighbour_table(measured: list[dict[str, Any]]) -> str:
    rows = []
    for paths in measured:
        plain, *others = paths.values()
        row = [f"{plain['rows']:,}", plain["precond"], plain["iterations"]]
        row.append(f"{1e3 * plain['solve_seconds']:.1f}")
        for each in others:
            seconds = each["solve_seconds"]
            row += [f"{1e3 * seconds:.1f}", f"{seconds / plain['solve_seconds']:.2f}"]
        rows.append(row)
    headings = [f"{name}, ms" for name in PATHS]
    headings[1:] = [word for heading in headings[1:] for word in (heading, "Over plain")]
    return table(["Rows", "Preconditioner", "Iterations", *headings], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    add("--ranks", type=int, nargs="*", default=[1, 2, 4, 8], help="for the pools")
    add("--coarser", type=int, default=0, help="for the pools")
    add("--sides", type=int, nargs="*", default=[256, 128], help="of the own neighbour's grids")
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the system's files")
    add("--backend", default="cuda")
    add("--profile", action="store_true", help="solve again in each pool, for its phases")
    add("--page", type=Path)
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_args()
    if not options.measured:
        results: dict[str, Any] = {"pools": time_pools(options) if options.ranks else {}}
        results["neighbour"] = [
            time_paths(side, precond, options.backend)
            for side in options.sides
            for precond in ("jacobi", "amg")
        ]
        options.output.write_text(json.dumps(results, indent=1) + "\n")
    results = json.loads(options.output.read_text())
    tables = {"neighbour": neighbour_table(results["neighbour"])}
    if results["pools"]:
        tables["pools"] = pools_table(results["pools"])
    print(*tables.values(), sep="\n\n")
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
