"""Reads the C API from its headers, for the bindings, the reference and the record of the API.

It imports nothing of Spargo's or NumPy's, so that a build can run it alone.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    base: str  # such as "int64_t" or "spargo_vector"
    pointers: int
    is_constant: bool
    is_array: bool  # written name[]

    @property
    def type(self) -> str:
        return (
            f"{'const ' * self.is_constant}{self.base}{'*' * self.pointers}{'[]' * self.is_array}"
        )


class Function(NamedTuple):
    name: str
    result: Parameter
    parameters: list[Parameter]


class Api(NamedTuple):
    functions: dict[str, Function]
    callbacks: dict[str, Function]
    handles: list[str]
    structures: dict[str, str]  # each one's members, as they are written
    enumerations: dict[str, dict[str, int]]  # "" holds those with no name, and the macros


def parse_parameter(text: str) -> Parameter:
    *_, base, name = re.findall(r"\w+", text)
    return Parameter(name, base, text.count("*"), text.split()[0] == "const", "[]" in text)


def parse_functions(pattern: str, text: str) -> dict[str, Function]:
    return {
        name: Function(
            name,
            parse_parameter(f"{result} result"),
            [parse_parameter(each) for each in parameters.split(",") if each != "void"],
        )
        for result, name, parameters in re.findall(pattern, text)
    }


def read(include: Path) -> Api:
    """`include` is the folder that holds spargo.h."""
    text = "".join(path.read_text("utf-8") for path in sorted(include.glob("spargo/*.h")))
    text = re.sub(r"/\*.*?\*/|#define SPARGO_API[^\n]*", "", text, flags=re.DOTALL)
    macros = re.findall(r"#define (SPARGO_\w+) (\d+)", text)
    enumerations = {"": {name: int(value) for name, value in macros}}
    for body, name in re.findall(r"enum \{(.*?)\} ?(\w*);", text, re.DOTALL):
        members = (re.sub(r"\s", "", member).split("=") for member in body.split(","))
        enumerations.setdefault(name, {}).update({key: int(value) for key, value in members})
    structures = re.findall(r"typedef struct \{(.*?)\} (\w+);", text, re.DOTALL)
    return Api(
        functions=parse_functions(r"SPARGO_API\s([\w\s*]+?)(spargo_\w+)\(([^)]*)\);", text),
        callbacks=parse_functions(r"typedef (\w+) \(\*(\w+)\)\(([^)]*)\);", text),
        handles=re.findall(r"typedef struct (\w+) \1;", text),
        structures={name: " ".join(body.split()) for body, name in structures},
        enumerations=enumerations,
    )
