"""Derives the published figures from what measure.py wrote."""

from collections.abc import Iterable
from statistics import geometric_mean
from typing import Any

import problems

VENDOR_CSR = ("cusparse_csr", "cusparse_csr_alg1")
VENDOR_BEST = (*VENDOR_CSR, "cusparse_sell")


class Product:
    """One problem's times. With no GPU, our plain CSR stands in for cuSPARSE."""

    def __init__(self, name: str, measured: dict[str, Any]) -> None:
        self.name, self.rows, self.entries = name, measured["rows"], measured["entries"]
        self.formats: dict[str, Any] = {result["format"]: result for result in measured["results"]}
        on_gpu = measured["backend"] == "cuda"
        self.peer_name, self.csr_name = (
            ("cuSPARSE's best", "cuSPARSE CSR") if on_gpu else ["CSR"] * 2
        )
        self.auto = self.fastest(["auto"])
        self.peer = self.fastest(VENDOR_BEST if on_gpu else ["csr"])
        self.csr = self.fastest(VENDOR_CSR if on_gpu else ["csr"])
        self.best = self.fastest(name for name in self.formats if not name.startswith("cusparse"))
        # The report's bytes are the matrix's alone.
        self.bytes: float = self.auto["bytes"] + 8 * (self.rows + measured["cols"])
        self.lead: float = self.peer["seconds"] / self.auto["seconds"]

    def fastest(self, names: Iterable[str]) -> Any:
        wanted = list(names)
        found = [self.formats[name] for name in wanted if name in self.formats]
        if not found:
            raise SystemExit(f"{self.name} was not measured in {' or '.join(wanted)}")
        return min(found, key=lambda result: result["seconds"])


def mean_lead(products: list[Product]) -> str:
    """A sentence on the large problems, if any were measured."""
    leads = [each.lead for each in products if problems.PROBLEMS[each.name] in problems.LARGE]
    if not leads:
        return ""
    return (
        f"{geometric_mean(leads):.2f} times as fast as {products[0].peer_name}, "
        f"as a geometric mean over {len(leads)} large problems"
    )


def iteration_seconds(solve: dict[str, Any]) -> float:
    return float(solve["solve_seconds"] / max(solve["iterations"], 1))
