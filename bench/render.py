"""Prints the tables for RUN.json, which measure.py wrote, and draws RUN.svg beside it.

With --page, each table also replaces what stands there between `<!-- bench RUN TABLE -->` and
`<!-- end -->`. The tables are products, choice, formats, columns, vectors and solves.
"""

import argparse
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import chart
from figures import Product, iteration_seconds, mean_lead


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def milliseconds(result: dict[str, Any]) -> str:
    return f"{1e3 * result['seconds']:.3f}"


def bandwidth(moved: float, result: dict[str, Any], copy_gb_s: float) -> list[str]:
    gb_s = moved / result["seconds"] / 1e9
    return [f"{gb_s:,.0f}", f"{gb_s / copy_gb_s:.0%}"]


def products_table(products: list[Product], results: dict[str, Any]) -> str:
    copy_gb_s = results["vectors"]["copy_gb_s"]
    headings = ["Problem", "Rows", "Entries", "Format", "ms", "GB/s", "Of copy"]
    rows = (
        [
            *(each.name, f"{each.rows:,}", f"{each.entries:,}", each.auto["chosen"]),
            *(milliseconds(each.auto), *bandwidth(each.bytes, each.auto, copy_gb_s)),
            *(milliseconds(each.peer), f"{each.lead:.2f}"),
        ]
        for each in products
    )
    parts = [
        f"{results['device']}, one rank, double precision, `--scale {results['scale']:g} "
        f"--seed {results['seed']}`. A copy moves {copy_gb_s:,.0f} GB/s.",
        table([*headings, f"{products[0].peer_name}, ms", "Ratio"], rows),
    ]
    if lead := mean_lead(products):
        parts.append(f"`format=auto` is {lead}.")
    return "\n\n".join(parts)


def choice_table(products: list[Product]) -> str:
    headings = ["Problem", "auto takes", "Our fastest", "auto over it", "Conversion, ms"]
    rows = (
        [
            *(each.name, each.auto["chosen"], each.best["chosen"]),
            f"{each.auto['seconds'] / each.best['seconds']:.2f}",
            f"{1e3 * each.auto['convert_seconds']:.2f}",
            f"{each.auto['convert_seconds'] / each.csr['seconds']:.1f}",
        ]
        for each in products
    )
    return table([*headings, f"In {products[0].csr_name} products"], rows)


def formats_table(products: list[Product]) -> str:
    names = dict.fromkeys(name for each in products for name in each.formats)
    rows = (
        [
            name,
            *(
                milliseconds(each.formats[name]) if name in each.formats else "refused"
                for each in products
            ),
        ]
        for name in names
    )
    return table(["Format, ms", *(each.name for each in products)], rows)


def columns_table(products: list[Product], blocks: dict[str, Any]) -> str:
    rows = []
    for each in products:
        for block in blocks[each.name]["results"] if each.name in blocks else []:
            if single := each.formats.get(block["format"]):
                times = milliseconds(single), milliseconds(block)
                ratio = f"{block['seconds'] / single['seconds']:.2f}"
                rows.append(
                    [each.name, block["format"], blocks[each.name]["columns"], *times, ratio]
                )
    return table(["Problem", "Format", "Columns", "One, ms", "All, ms", "Ratio"], rows)


def vectors_table(vectors: dict[str, Any]) -> str:
    rows = (
        [
            each["call"],
            each["columns"],
            milliseconds(each),
            *bandwidth(each["bytes"], each, vectors["copy_gb_s"]),
        ]
        for each in vectors["results"]
    )
    caption = f"{vectors['entries']:,} entries in each vector, over all of its columns."
    return f"{caption}\n\n{table(['Call', 'Columns', 'ms', 'GB/s', 'Of copy'], rows)}"


def solves_table(solves: dict[str, Any]) -> str:
    headings = ["Problem", "Method", "Preconditioner", "Iterations", "Stopped by"]
    headings += ["ms an iteration", "Set-up, ms", "Solve, ms", "Peak, GB"]
    rows, leads, peer = [], [], ""
    for name, measured in solves.items():
        for each in measured:
            row = [name, each["method"], each["precond"], f"{each['iterations']:,}", each["reason"]]
            row += [f"{1e3 * iteration_seconds(each):.3f}", f"{1e3 * each['setup_seconds']:.1f}"]
            row += [f"{1e3 * each['solve_seconds']:,.1f}", f"{each['peak_bytes'] / 1e9:.2f}"]
            if "peer" in each:
                peer, seconds = each["peer"]["name"], iteration_seconds(each["peer"])
                leads.append(seconds / iteration_seconds(each))
                row += [f"{1e3 * seconds:.3f}", f"{leads[-1]:.2f}"]
            rows.append(row)
    if not leads:
        return table(headings, rows)
    lead = f"An iteration is {geometric_mean(leads):.2f} times as fast as {peer}'s"
    return f"{table([*headings, f'{peer}, ms', 'Ratio'], rows)}\n\n{lead}, as a geometric mean."


def fill_regions(page: str, run: str, tables: dict[str, str]) -> str:
    def filled(region: re.Match[str]) -> str:
        if region[2] not in tables:
            raise SystemExit(f"{region[1]} names no table; choose from {', '.join(tables)}")
        return f"{region[1]}\n{tables[region[2]]}\n<!-- end -->"

    pattern = rf"(<!-- bench {re.escape(run)} (\w+) -->)(?:(?!<!--).)*<!-- end -->"
    return re.sub(pattern, filled, page, flags=re.DOTALL)


def update_page(page: Path | None, results: Path, tables: dict[str, str]) -> None:
    if page:
        page.write_text(fill_regions(page.read_text(), results.stem, tables))


def products_chart(products: list[Product], device: str) -> str:
    pairs = []
    for each in products:
        ours, peer = 1e3 * each.auto["seconds"], 1e3 * each.peer["seconds"]
        note = f"{ours:.3f}, {each.lead:.2f}x, {each.auto['chosen']}"
        pairs.append(chart.Pair(each.name, ours, peer, note, f"{peer:.3f}"))
    title = f"y = A x on {device}: milliseconds, shorter is better"
    legend = "Spargo, format=auto", products[0].peer_name
    return chart.draw(title, mean_lead(products), legend, pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="RUN.json")
    parser.add_argument("--page", type=Path)
    options = parser.parse_args()
    results = json.loads(options.results.read_text())
    products = [Product(*item) for item in results["products"].items()]
    tables = {
        "products": products_table(products, results),
        "choice": choice_table(products),
        "formats": formats_table(products),
        "columns": columns_table(products, results["columns"]),
        "vectors": vectors_table(results["vectors"]),
        "solves": solves_table(results["solves"]),
    }
    print(*tables.values(), sep="\n\n")
    options.results.with_suffix(".svg").write_text(products_chart(products, results["device"]))
    update_page(options.page, options.results, tables)


if __name__ == "__main__":
    main()
