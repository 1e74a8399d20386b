"""Writes the module `spargo` as one source: python3 fortran/generate.py OUTPUT [INCLUDE_FOLDER]

Each C call gets an interface and one procedure that converts its arguments. One that takes arrays
also gets a line for each choice of their types, which describes them and hands them on.
"""

from __future__ import annotations

import itertools
import re
import runpy
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import meanings
from arguments import Argument, UnknownArgumentError, c_type, describe

if TYPE_CHECKING:
    from spargo._headers import Api, Function, Parameter

HERE = Path(__file__).resolve().parent
WIDTH = 100
STATUS = "integer, intent(out), optional :: status"
TYPES = {
    "real32": "real(c_float)",
    "real64": "real(c_double)",
    "complex64": "complex(c_float_complex)",
    "complex128": "complex(c_double_complex)",
    "int32": "integer(c_int32_t)",
    "int64": "integer(c_int64_t)",
}


def indent(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for text in lines for line in text.splitlines()]


def fold(line: str) -> str:
    if len(line) <= WIDTH:
        return line
    cut, margin = line.rindex(" ", 0, WIDTH - 1), len(line) - len(line.lstrip())
    return f"{line[:cut]} &\n{fold(' ' * (margin + 1) + line[cut:])}"


def procedure(kind: str, name: str, dummies: Iterable[str], body: list[str], tail: str = "") -> str:
    head = f"{kind} {name}({', '.join(dummies)}){tail}"
    return "\n".join([head, *indent(body), f"end {kind.split()[-1]}"])


def c_interface(api: Api, function: Function, name: str, binding: str) -> str:
    def declare(each: Parameter) -> str:
        if each.type == "const char*" and function.name in api.functions:
            return f"character(kind=c_char), intent(in) :: {each.name}(*)"
        return f"{c_type(api, each)}, value :: {each.name}"

    body = ["import", *map(declare, function.parameters)]
    kind = "subroutine" if function.result.type == "void" else "function"
    if kind == "function":
        body.append(f"{c_type(api, function.result)} :: {name}")
    return procedure(kind, name, (each.name for each in function.parameters), body, f" {binding}")


def context_from(api: Api, function: Function) -> list[str]:
    handles = (
        each.name for each in function.parameters if each.base in api.handles and each.pointers == 1
    )
    return [f"this%context = context_of({name})" for name in itertools.islice(handles, 1)]


def wrapper(api: Api, function: Function, name: str, arguments: list[Argument]) -> str:
    call, result = function.name.removeprefix("spargo_"), function.result.base
    given = [each for each in arguments if each.declared]
    dummies = [each.name for each in given]
    declarations = [f"{each.declared} :: {each.name}" for each in given]
    invoke = f"c_{call}({', '.join(each.passed for each in arguments)})"
    if result == "char":
        body = ["character(:), allocatable :: text", f"call give_string({invoke}, text)"]
        return procedure("function", name, dummies, declarations + body, " result(text)")
    start = ["type(attempt) :: this"]
    start += [f"{each.local} :: {each.name}_c" for each in arguments if each.local]
    start += context_from(api, function)
    # Arrays come last, since their lengths depend on the other arguments.
    start += [each.before for each in sorted(arguments, key=lambda each: each.role is not None)]
    if result in api.handles:
        body = [f"type({result}) :: handle", *start, f"call give_handle(this, {invoke}, handle)"]
        return procedure("function", name, dummies, declarations + body, " result(handle)")

    if call in meanings.AGREED:
        calls = [f"call take_status(this, {invoke})"]
    else:
        calls = [f"if (is_well(this)) this%status = {invoke}"]
    if call in meanings.INDEXED:
        calls = ["call borrow_indexing(this, matrix)", *calls, "call return_indexing(this, matrix)"]
    body = [*declarations, STATUS, *start, *calls]
    after = [line for each in arguments for line in each.after]
    if after := after + ([meanings.AFTER[call]] if call in meanings.AFTER else []):
        body += ["if (is_well(this)) then", *indent(after), "end if"]
    body.append(f'call finish(this, "{function.name}", status)')
    # A callback may make the call that it was called from.
    return procedure("recursive subroutine", name, [*dummies, "status"], body)


def typed_forms(call: str, arguments: list[Argument]) -> Iterator[tuple[str, str]]:
    """Arrays that C keeps share a type. Any other array has one of its own."""
    given = [each for each in arguments if each.declared]
    groups = {
        "" if each.role.is_kept else each.name: each.role.types for each in given if each.role
    }
    for choice in itertools.product(*groups.values()):
        chosen, name = dict(zip(groups, choice, strict=True)), "_".join([call, *choice])
        body, passed = [], []
        for each in given:
            if not each.role:
                body.append(f"{each.declared} :: {each.name}")
                passed.append(each.name)
                continue
            type_ = chosen["" if each.role.is_kept else each.name]
            # A pointer dummy is never a copy, and the compiler refuses what would need one.
            attributes = "pointer" if each.role.is_kept else "target"
            # Left out, an array has no type, so only one form may do without it.
            attributes += ", optional" * (each.is_optional and type_ == each.role.types[0])
            attributes += f", contiguous, intent({'inout' if each.role.is_output else 'in'})"
            body.append(f"{TYPES[type_]}, {attributes} :: {each.name}(..)")
            passed.append(f"view_{type_}({each.name})")
        body += [STATUS, f"call {call}_described({', '.join(passed)}, status)"]
        yield name, procedure("subroutine", name, [*(each.name for each in given), "status"], body)


def generic(name: str, specifics: Iterable[str]) -> str:
    lines = indent(f"module procedure {each}" for each in specifics)
    return "\n".join([f"interface {name}", *lines, "end interface"])


def add_call(api: Api, function: Function, parts: dict[str, list[str]]) -> None:
    call = function.name.removeprefix("spargo_")
    if call in meanings.BY_HAND:
        procedures = {}
    else:
        arguments = [describe(api, call, each) for each in function.parameters]
        forms = dict(typed_forms(call, arguments)) if any(each.role for each in arguments) else {}
        name = f"{call}_described" if forms else function.name
        procedures = {name: wrapper(api, function, name, arguments), **forms}
        if forms:
            described = any(each.type == "spargo_array" for each in function.parameters)
            parts["generics"].append(generic(function.name, procedures if described else forms))
    if not any(each.base == "MPI_Comm" for each in function.parameters):
        binding = f'bind(c, name="{function.name}")'
        parts["calls"].append(c_interface(api, function, f"c_{call}", binding))
    elif procedures:
        raise UnknownArgumentError("it takes C's communicator")
    parts["procedures"] += procedures.values()
    parts["public"].append(f"public :: {function.name}")


def generate(api: Api) -> str:
    parts: dict[str, list[str]] = {"generics": [], "calls": [], "procedures": [], "public": []}
    parts["constants"] = [
        f"integer, parameter, public :: {name} = {value}"
        for members in api.enumerations.values()
        for name, value in members.items()
    ]
    parts["handles"] = [
        "\n".join(
            [
                f"type, extends(handle_base), public :: {name}",
                *indent([meanings.COMPONENTS.get(name, "")]),
                "end type",
            ]
        )
        for name in api.handles
    ]
    parts["callbacks"] = [
        c_interface(api, *each[::-1], "bind(c)") for each in api.callbacks.items()
    ]
    parts["public"] += [f"public :: {name}" for name in api.callbacks]
    for function in api.functions.values():
        try:
            add_call(api, function, parts)
        except UnknownArgumentError as error:
            print(f"{function.name} is left out of the Fortran module: {error}", file=sys.stderr)

    for name in ("attempts", "precision", "conversions", "lengths", "staging", "by_hand"):
        parts[name] = [(HERE / f"{name}.f90").read_text("utf-8").rstrip()]
    template = (HERE / "typed.f90").read_text("utf-8").rstrip()
    parts["typed"] = [
        template.replace("@NAME@", name).replace("@TYPE@", declared)
        for name, declared in TYPES.items()
    ]
    parts["generics"] += [
        generic(f"spargo_{space}_array", (f"{space}_{name}" for name in ("address", *TYPES)))
        for space in ("host", "device")
    ]

    def expand(match: re.Match[str]) -> str:
        margin, items = match[1], parts[match[2]]
        text = ("\n\n" if any("\n" in item for item in items) else "\n").join(items)
        return "\n".join(fold((margin + line).rstrip()) for line in text.splitlines())

    return re.sub(r"(?m)^( *)@(\w+)@$", expand, (HERE / "module.f90").read_text("utf-8"))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    read = runpy.run_path(str(HERE.parent / "python" / "spargo" / "_headers.py"))["read"]
    include = Path(sys.argv[2]) if len(sys.argv) == 3 else HERE.parent / "include"
    Path(sys.argv[1]).write_text(generate(read(include)), "utf-8")
