"""Writes the reference pages of docs/ from the headers and the library's own tables."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import scipy.sparse

import spargo
from spargo import capi
from spargo._least_squares import Fit

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- `make record` writes this page. -->"
KINDS = ("flag", "integer", "real", "text")

# In the order in which a program meets them.
HEADERS = (
    "types context layout vector matrix solver eigen report files operator algebra distribution"
)
HEADERS += " triangular device stream memory blas profile"


def report_keys() -> dict[str, list[tuple[str, str, str]]]:
    """The name, kind and meaning of each key of each report."""
    a = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(9, 9))
    solver = spargo.Solver(a, backend="cpu", profile=True)
    solver.solve([1] * 9)
    fit = Fit(a, spargo.Context(backend="cpu"), 0, {})
    eigensolver = spargo.Eigensolver(a, backend="cpu")
    eigensolver.solve(1)
    capi.profile_collect(solver.context)
    reports = {
        "spargo_context_report": capi.context_report(solver.context),
        "spargo_matrix_report": capi.matrix_report(solver.matrix),
        "spargo_solver_report": capi.solver_report(solver),
        "spargo_solver_report, of least squares": capi.solver_report(fit),
        "spargo_solver_column_report": capi.solver_column_report(solver, 0),
        "spargo_solver_part_report": capi.solver_part_report(solver, 0),
        "spargo_eigensolver_report": capi.eigensolver_report(eigensolver),
        "spargo_eigensolver_pair_report": capi.eigensolver_pair_report(eigensolver, 0),
        "spargo_profile_get_phase": capi.profile_get_phase(solver.context, 0),
    }
    keys: dict[str, list[tuple[str, str, str]]] = {name: [] for name in reports}
    for name, report in reports.items():
        for index in range(capi.report_count_keys(report)):
            key, kind, meaning = capi.report_describe_key(report, index)
            keys[name].append((key, KINDS[kind], meaning))
    return keys


def table(titles: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [list(titles), ["---" for _ in titles], *rows]
    return "\n".join(
        f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in line)} |" for line in lines
    )


def prose(comment: str) -> str:
    text = re.sub(r"(?m)^\s*(/\*|\*(?!/)) ?| ?\s*\*/$", "", comment)
    text = re.sub(r"(?m)(?<=\n\n)(  .*\n)+", r"```\n\g<0>```\n", text)  # a table
    return re.sub(r"(?<!`)\b(spargo|SPARGO)_\w+(\(\))?", r"`\g<0>`", text)


def header_blocks(name: str) -> Iterator[str]:
    """Each comment as a paragraph, above the declarations that it describes."""
    text = (ROOT / "include" / "spargo" / f"{name}.h").read_text()
    text = re.sub(r"(?ms)^#ifdef __cplusplus.*?^#endif|^#(?!define \w+ )[^\n]*", "", text)
    for index, part in enumerate(re.split(r"(?ms)^(/\*.*?\*/)$", text)):
        if index % 2:
            yield prose(part)
        elif code := part.strip():
            calls = re.sub(r"SPARGO_API\s|(?<=\n) {11}", "", re.sub(r"\n\n+", "\n\n", code))
            yield f"```c\n{calls}\n```"


def c_page() -> Iterator[str]:
    names = HEADERS.split()
    names += sorted({path.stem for path in ROOT.glob("include/spargo/*.h")} - {*names})
    yield "# C reference"
    yield prose((ROOT / "include" / "spargo.h").read_text().partition("\n#")[0])
    yield "Include `<spargo.h>`, which has: " + ", ".join(f"[{n}.h](#{n}h)" for n in names) + "."
    for name in names:
        yield f"## {name}.h"
        yield from header_blocks(name)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Settings are text such as `method=cg rtol=1e-10`. In Python they are keywords, with an\n"
        "underscore for each dot, and the command takes `--set KEY=VALUE`. A context's become the\n"
        "defaults of its matrices and solvers. `SPARGO_OPTIONS` overrides a program, key by key.\n"
        "Keys under `precond` also reach [the parts below it](preconditioners.md#parts)."
    )
    for owner in ("context", "matrix", "solver"):
        yield f"## Of a {owner}"
        rows = (
            (f"`{each.key}`", f"`{each.initial}`", each.choices.replace("|", ", "), each.help)
            for each in spargo.describe_settings()
            if each.owner == owner
        )
        yield table(("Key", "Default", "Words that it takes", "Meaning"), rows)


def reports_page() -> Iterator[str]:
    yield "# Reports"
    yield (
        "C reads a key with [`spargo_report_get_integer`](c_api.md#reporth) and its like.\n"
        "In Python an object's `report` is a dictionary. "
        "A level of multigrid has a matrix's report."
    )
    for name, keys in report_keys().items():
        yield f"## {name}"
        yield table(("Key", "Kind", "Meaning"), ((f"`{key}`", *rest) for key, *rest in keys))


if __name__ == "__main__":
    for page, blocks in (("c_api", c_page), ("settings", settings_page), ("reports", reports_page)):
        Path(sys.argv[1], f"{page}.md").write_text("\n\n".join([NOTICE, *blocks()]) + "\n")
