"""Times `spargo solve` with no settings on the systems of applications.py, and checks each x. It
writes the figures as JSON after each system, and prints their tables.

With --page the tables also fill that page's regions, as in render.py. They are totals, levels and,
if asked for, phases and products. Beside hypre's figures, a chart is drawn next to the JSON.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import applications
import chart
import petsc_file
import solves
from figures import Product
from measure import LARGEST_RESIDUAL, ROOT, run, time_products
from render import milliseconds, table, update_page

# hypre 3.1's BoomerAMG at its best settings, on an H100 at full size and seed 1: set-up and solve
# in ms, and iterations. See docs/performance.md.
HYPRE = {
    "heat": (46, 60, 25),
    "heat_raw": (49, 59, 24),
    "heat_p2": (51, 80, 27),
    "boundary_layer": (49, 155, 62),
    "pressure": (178, 145, 18),
    "reservoir": (100, 71, 14),
    "bracket": (49, 182, 88),
    "bracket_p2": (61, 239, 90),
    "transport": (49, 72, 17),
}
# The same under a block-diagonal preconditioner, and hypre's AMS. The mean leaves them out.
HYPRE_COUPLED = {"stokes": (23, 380, 185), "maxwell": (89, 280, 52)}
PHASES = ["convert", "couplings", "inspect", "quadratic", "prolongator", "galerkin", "spectrum"]
PHASES += ["subspace", "complement", "cycle", "solve"]
PRODUCT_FORMATS = "auto,csr,cusparse_csr,cusparse_csr_alg1,cusparse_sell"


def hint_flags(path: Path) -> list[object]:
    endings = {"fields": "mtx", "coordinates": "mtx", "gradient": "petsc"}
    files = {hint: path.with_suffix(f".{hint}.{ending}") for hint, ending in endings.items()}
    return [word for hint, file in files.items() if file.exists() for word in (f"--{hint}", file)]


def time_system(path: Path, options: argparse.Namespace) -> dict[str, Any]:
    launcher = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", options.ranks)
    settings = [word for setting in options.set for word in ("--set", setting)]
    words = ("solve", path, *hint_flags(path), "--backend", options.backend, *settings)

    def solve(*flags: object) -> dict[str, Any]:
        flags = (*words, "--repeat", 2, "--json", *flags)
        report = run("bin/spargo", *flags, launcher=launcher if options.ranks > 1 else ())
        return {**report, "rhs": path.name}

    with tempfile.TemporaryDirectory() as folder:
        measured = solve("--output", output := Path(folder) / "x.petsc")
        (a, b), x = petsc_file.read_system(path), petsc_file.read_vector(output)
    measured["checked_residual"] = float(np.linalg.norm(b - a @ x) / np.linalg.norm(b))
    if options.profile:
        measured["profiled"] = solve("--profile")
    if options.products:
        measured["products"] = time_products(path, options.backend, PRODUCT_FORMATS)
    return measured


def is_solved(solve: dict[str, Any]) -> bool:
    return bool(solve.get("converged") and solve["checked_residual"] <= LARGEST_RESIDUAL)


def measure(options: argparse.Namespace) -> None:
    paths = applications.cached(options.folder, options.names, options.coarser, options.seed)
    device = run("bin/spargo", "devices", "--backend", options.backend, "--json")["ranks"][0]
    results = {key: getattr(options, key) for key in ("coarser", "seed", "ranks", "set")}
    results |= {"device": device["name"], "solves": {}}
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        try:
            measured = time_system(path, options)
            print(path.stem, *solves.time_cells(measured), sep=" | ", file=sys.stderr)
        except SystemExit as failure:  # the other systems are still worth their time
            measured = {"failure": str(failure)}
            print(f"{path.stem}: {failure}", file=sys.stderr)
        results["solves"][path.stem] = measured
        options.output.write_text(json.dumps(results, indent=1) + "\n")


def beside_hypre(results: dict[str, Any], solved: solves.Solves) -> dict[str, chart.Pair]:
    as_hypre_was = (results["coarser"], results["seed"], results["ranks"]) == (0, 1, 1)
    peers = {
        name: (f"{setup} + {solve} ({iterations})", float(setup + solve))
        for name, (setup, solve, iterations) in (HYPRE | HYPRE_COUPLED).items()
    }
    return solves.beside(solved, peers if as_hypre_was and "H100" in results["device"] else {})


def lead_over_hypre(pairs: dict[str, chart.Pair]) -> str:
    scalar = {name: pair for name, pair in pairs.items() if name in HYPRE} or pairs
    which = "these" if scalar == pairs else "the first"
    return f"{solves.mean_lead(scalar, 'hypre')} over {which} {len(scalar)}"


def totals_table(
    results: dict[str, Any], solved: solves.Solves, pairs: dict[str, chart.Pair]
) -> str:
    headings = ["System", "Rows", "Entries", *solves.TIME_HEADINGS, "Peak over CSR", "Residual"]
    rows = []
    for name, each in solved.items():
        csr_bytes = 12 * each["entries"] + 8 * (each["rows"] + 1)
        row = [name, f"{each['rows']:,}", f"{each['entries']:,}", *solves.time_cells(each)]
        row += [f"{each['peak_bytes'] / csr_bytes:.1f}", f"{each['checked_residual']:.0e}"]
        rows.append(row + solves.peer_cells(pairs.get(name)) if pairs else row)
    ranks = "one rank" if results["ranks"] == 1 else f"{results['ranks']} ranks"
    settings = f"`{' '.join(results['set'])}`" if results["set"] else "no settings"
    size = f"`--coarser {results['coarser']} --seed {results['seed']}`"
    parts = [f"{results['device']}, {ranks}, {size}, with {settings}."]
    if not pairs:
        return "\n\n".join([*parts, table(headings, rows)])
    parts.append(table([*headings, "hypre, ms (iterations)", "Ratio"], rows))
    return "\n\n".join([*parts, f"That is {lead_over_hypre(pairs)}."])


def products_table(products: list[Product]) -> str:
    rows = (
        [
            *(each.name, each.auto["chosen"], milliseconds(each.auto)),
            *(milliseconds(each.peer), f"{each.lead:.2f}"),
        ]
        for each in products
    )
    return table(["System", "Format", "ms", f"{products[0].peer_name}, ms", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    applications.add_system_options(parser, list(applications.PROBLEMS))
    add("--folder", type=Path, default=ROOT / "bench" / "cache", help="keeps the systems' files")
    add("--backend", default="auto")
    add("--ranks", type=int, default=1)
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="may be repeated")
    add("--profile", action="store_true", help="solve again, for the time of each phase")
    add("--products", action="store_true", help="time a product beside cuSPARSE's")
    add("--page", type=Path)
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_intermixed_args()
    if not options.measured:
        measure(options)
    results = json.loads(options.output.read_text())
    solved = {name: each for name, each in results["solves"].items() if is_solved(each)}
    pairs = beside_hypre(results, solved)
    tables = {"totals": totals_table(results, solved, pairs), "levels": solves.levels_table(solved)}
    if profiled := {name: each["profiled"] for name, each in solved.items() if "profiled" in each}:
        tables["phases"] = solves.phases_table(profiled, PHASES if options.page else ())
    if timed := [
        Product(name, each["products"]) for name, each in solved.items() if "products" in each
    ]:
        tables["products"] = products_table(timed)
    print(*tables.values(), sep="\n\n")
    if unsolved := [name for name in results["solves"] if name not in solved]:
        sys.exit(f"not solved: {', '.join(unsolved)}")
    if pairs:
        title = "Set-up plus solve on real meshes, on an H100: milliseconds, shorter is better"
        legend = "Spargo", "hypre at its best settings: set-up + solve (iterations)"
        drawn = chart.draw(title, lead_over_hypre(pairs), legend, list(pairs.values()))
        options.output.with_suffix(".svg").write_text(drawn)
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
