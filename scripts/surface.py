"""Lists what a program may rely on, a fact to each line. With a file, adds the new ones to it.

A fact names one thing, so that an addition leaves every older line as it was.
"""

import inspect
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reference import ROOT, report_keys

import spargo
from spargo._library import API, PREFIX

HEADING = """\
# What the manual shows keeps working; a break needs its upgrade step in CHANGELOG.md.
# Everything else may change, and hooks for tests are no part of this record.
"""
TEST_HOOKS = ("fail_allocation", "own_neighbour", "poison")
VERBS = ("solve", "least-squares", "eigen", "spmv", "info", "convert", "devices")


def c_facts() -> Iterator[str]:
    for function in (*API.functions.values(), *API.callbacks.values()):
        parameters = ", ".join(f"{each.type} {each.name}" for each in function.parameters)
        yield f"c {function.name}({parameters}) -> {function.result.type}"
    yield from (f"c struct {name}" for name in API.handles)
    yield from (f"c struct {name} {{ {members} }}" for name, members in API.structures.items())
    for kind, members in API.enumerations.items():
        for name, value in members.items():
            yield f"c {kind or 'constant'} {name}" + ("" if "VERSION" in name else f" = {value}")
    for path in sorted(ROOT.glob("include/**/*.h")):
        yield f"c header {path.relative_to(ROOT / 'include')}"
        yield from (f"c {line}" for line in re.findall(r"static (inline .*?\))", path.read_text()))


def table_facts() -> Iterator[str]:
    for setting in spargo.describe_settings():
        if setting.key in TEST_HOOKS:
            continue
        yield f"setting {setting.key} of a {setting.owner}, at first {setting.initial}"
        yield from (f"setting {setting.key}={word}" for word in setting.choices.split("|") if word)
    for name, keys in report_keys().items():
        yield from (f"report {name} {key}: {kind}" for key, kind, _ in keys)


def command(*words: object) -> str:
    line = [str(word) for word in (PREFIX / "bin" / "spargo", *words)]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout


def json_facts(path: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from json_facts(f"{path} {key}", item)
    elif isinstance(value, list):
        yield f"{path}: list"
        for item in value:
            yield from json_facts(path, item)
    else:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def command_facts(folder: Path) -> Iterator[str]:
    for verb in VERBS:
        flags = re.findall(r"(?m)^  (--\S+ ?\S*)", command(verb, "--help"))
        yield from (
            f"flag {verb} {flag.split()[0]}{' VALUE' * len(flag.split()[1:])}" for flag in flags
        )
    (folder / "a_b.mtx").write_text("1 2\n" * 144)
    matrix, problem = folder / "a.mtx", "--problem=poisson2d:12"
    parts = folder / "a.petsc", folder / "b.petsc"
    command("convert", problem, parts[0], "--backend=cpu")
    command("solve", problem, "--output", parts[1], "--backend=cpu")
    (folder / "system").write_bytes(b"".join(part.read_bytes() for part in parts))
    for verb, *flags in (
        ("convert", folder / "system", matrix),
        ("convert", folder / "system", matrix, "--rhs-output", parts[1]),
        ("convert", problem, matrix),
        ("solve", matrix, "--precond=amg", "--history", folder / "history.csv"),
        ("solve", problem, "--rhs", folder / "a_b.mtx"),
        ("eigen", problem, "--count=2", "--mass", matrix),
        ("spmv", problem, "--format=auto,cusparse_csr"),
        ("info", problem),
        ("devices", "--measure"),
    ):
        printed = command(verb, *flags, "--json", "--profile", "--backend=cpu")
        yield from json_facts(f"json {verb}", json.loads(printed))
    yield f"csv history {(folder / 'history.csv').read_text().splitlines()[0]}"


def signature_facts(path: str, function: Any) -> Iterator[str]:
    """A new parameter with no default would change the first line."""
    parameters = list(inspect.signature(function).parameters.values())
    needed = [each.name for each in parameters if each.default is each.empty and each.kind < 2]
    yield f"python {path}({', '.join(needed)})"
    for place, each in enumerate(parameters):
        if each.name not in needed:
            position = f" at {place}" if each.kind == each.POSITIONAL_OR_KEYWORD else ""
            yield f"python {path} {each.replace(annotation=each.empty)}{position}"


def python_facts() -> Iterator[str]:
    for name in spargo.__all__:
        value = getattr(spargo, name)
        if inspect.isfunction(value):
            yield from signature_facts(name, value)
        for base in getattr(value, "__mro__", ()):
            if not base.__module__.startswith("spargo"):
                if base.__name__ in ("ValueError", "MemoryError", "OSError", "LinearOperator"):
                    yield f"python {name} is a {base.__name__}"
                continue
            for key in (*vars(base), *inspect.get_annotations(base)):
                member = getattr(value, key, None)
                if inspect.isfunction(member) and (key == "__init__" or key[0] != "_"):
                    if member.__module__.startswith("spargo"):
                        yield from signature_facts(f"{name}.{key}", member)
                elif key[0] != "_":
                    yield f"python {name}.{key}"


def fortran_facts(folder: Path) -> Iterator[str]:
    """The declarations of each public procedure's arguments, whose names are keywords."""
    subprocess.run([sys.executable, ROOT / "fortran" / "generate.py", folder / "f"], check=True)
    source = re.sub(r"&\s+", "", (folder / "f").read_text())
    for names in re.findall(r"public :: (.*)", source):
        yield from (f"fortran {name}" for name in re.findall(r"(?i)(?:^|, )(spargo_\w+)", names))
    generics = {
        specific: name
        for name, body in re.findall(r"(?s)interface (spargo_\w+)(.*?)end interface", source)
        for specific in re.findall(r"\w+", body)
    }
    procedures = r"(?s)(subroutine|function) (\w+)\((.*?)\)(.*?)end \1"
    for _, name, arguments, body in re.findall(procedures, source):
        kinds = {
            argument: f"{kind} {argument}{shape}"
            for kind, declared in re.findall(r"(\S.*) :: (.*)", body)
            for argument, shape in re.findall(r"(\w+)(\([^)]*\))?", declared)
        }
        if (name := generics.get(name, name)).startswith("spargo_"):
            listed = "; ".join(kinds[each] for each in re.findall(r"\w+", arguments))
            yield f"fortran {name}({listed})"


def facts() -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        outside = *command_facts(Path(folder)), *fortran_facts(Path(folder))
    return {*c_facts(), *table_facts(), *python_facts(), *outside}


if __name__ == "__main__":
    if len(sys.argv) > 1:
        record = Path(sys.argv[1])
        recorded = record.read_text().removeprefix(HEADING).splitlines()
        record.write_text(HEADING + "\n".join(sorted({*recorded, *facts()})) + "\n")
    else:
        print("\n".join(sorted(facts())))
