"""How one argument of a C call is declared in Fortran, converted, and brought back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import meanings

if TYPE_CHECKING:
    from spargo._headers import Api, Parameter

C_TYPES = {
    "double": "real(c_double)",
    "int": "integer(c_int)",
    "int64_t": "integer(c_int64_t)",
    "MPI_Fint": "integer(c_int)",
    "size_t": "integer(c_size_t)",
    "spargo_array": "type(c_array)",
    # 64-bit Linux passes it as it does C's structure, which flang 22 misplaces in long lists.
    "spargo_scalar": "complex(c_double_complex)",
}


class UnknownArgumentError(Exception):
    pass


@dataclass
class Argument:
    name: str
    passed: str  # the expression that C gets
    declared: str = ""  # the dummy's type and attributes, if the caller gives it
    local: str = ""  # the type of NAME_c
    before: str = ""
    after: list[str] = field(default_factory=list)
    role: meanings.Role | None = None
    is_optional: bool = False


def c_type(api: Api, parameter: Parameter) -> str:
    """The type of what C takes or returns by value."""
    if parameter.pointers or parameter.is_array:
        return "type(c_ptr)"
    if parameter.base in api.callbacks:
        return "type(c_funptr)"
    base = "int" if parameter.base in api.enumerations else parameter.base
    if base not in C_TYPES:
        raise UnknownArgumentError(f"`{parameter.name}` has the type {parameter.type}")
    return C_TYPES[base]


def array(call: str, name: str, parameter: Parameter) -> Argument:
    if name not in meanings.ARRAYS.get(call, {}):
        raise UnknownArgumentError(f"the array `{name}` has no role in meanings.py")
    role, length = meanings.ARRAYS[call][name]
    given = f"{name}_c%array" if role.before else name
    passed = f"lent{'_address' * parameter.is_array}(this, {given})"
    # Without `target`, gfortran takes intent(in) to cover what the address leads to.
    result = Argument(name, passed, "type(spargo_array), intent(in), target", role=role)
    result.before = f'call check_array(this, {name}, "{name}", {length})'
    if role.before:
        result.local = "type(staging), target"
        result.before = f'call {role.before}(this, {name}, "{name}", {length}, {name}_c)'
    if role.after:
        result.after = [f'call {role.after}(this, {name}_c, {name}, "{name}")']
    return result


def single_input(api: Api, name: str, parameter: Parameter) -> Argument:
    base, local = parameter.base, c_type(api, parameter)
    if base in api.handles:
        return Argument(name, f"address_of({name})", f"type({base}), intent(in)")
    if base == "char":
        return Argument(name, f"terminated({name})", "character(*), intent(in)")
    if base == "void":
        return Argument(name, f"or_null({name})", "type(c_ptr), intent(in)")
    if base in api.callbacks:
        before = f"{name}_c = c_null_funptr"
        return Argument(name, f"{name}_c", f"procedure({base})", local, before)
    index = name in meanings.INDEX_NAMES
    value = f"int({name}, c_int)"
    if local == C_TYPES["int"]:
        before = "this%is_shifted = .true." * index
        return Argument(name, value + " - 1_c_int" * index, "integer, intent(in)", "", before)
    take = {"int64_t": "take_integer", "double": "take_real", "spargo_scalar": "take_scalar"}[base]
    before = f'call {"take_index" if index else take}(this, {name}, "{name}", {name}_c)'
    return Argument(name, f"{name}_c", "class(*), intent(in)", local, before)


def single_output(api: Api, call: str, name: str, parameter: Parameter) -> Argument:
    base, held = parameter.base, f"{name}_c"
    local = c_type(api, parameter._replace(pointers=parameter.pointers - 1))
    shift = " + 1" * (name in meanings.INDEX_NAMES and call not in meanings.DEPTHS)
    before = ""
    if base in api.handles and call.endswith("_destroy"):
        declared, before = f"type({base}), intent(inout)", f"{held} = {name}%address"
        after = f"{name}%address = {held}"
    elif base in api.handles:
        declared, after = f"type({base}), intent(out)", f"call give_handle(this, {held}, {name})"
    elif base == "char":
        declared = "character(:), allocatable, intent(out)"
        after = f"call give_string({held}, {name})"
    elif base == "void":
        declared, after = "type(c_ptr), intent(out)", f"{name} = {held}"
    elif base == "spargo_array":
        declared = "type(spargo_array), intent(out)"
        after = f"{name} = spargo_array({held}%data, {held}%type, {held}%space)"
    elif name in meanings.FLAGS:
        declared, after = "logical, intent(out)", f"{name} = {held} /= 0"
    elif local == C_TYPES["int"]:
        declared, after = "integer, intent(out)", f"{name} = {held}{shift}"
    elif base in ("int64_t", "double"):
        give = "give_real" if base == "double" else "give_integer"
        declared = "class(*), intent(inout)"
        after = f'call {give}(this, {held}{shift}, {name}, "{name}")'
    else:
        raise UnknownArgumentError(f"`{name}` has the type {parameter.type}")
    return Argument(name, f"c_loc({held})", declared, f"{local}, target", before, [after])


def text_buffer(name: str) -> Argument:
    """Of bytes, since gfortran 12 passes a stray length with the address of characters."""
    return Argument(
        name,
        f"c_loc({name}_c)",
        "character(:), allocatable, intent(out)",
        "integer(c_int8_t), dimension(SPARGO_TEXT_SIZE), target",
        after=[f"call give_string(c_loc({name}_c), {name})"],
    )


def describe(api: Api, call: str, parameter: Parameter) -> Argument:
    name, base = parameter.name, parameter.base
    if name == "end" and call in meanings.INCLUSIVE:
        name = "last"
    if name in meanings.FIXED.get(call, {}):
        return Argument(name, meanings.FIXED[call][name])
    is_output = parameter.pointers > (base in (*api.handles, "char", "void"))
    if base == "char" and parameter.is_array:
        result = text_buffer(name)
    elif is_output:
        result = single_output(api, call, name, parameter)
    elif parameter.is_array or base == "spargo_array":
        result = array(call, name, parameter)
    else:
        result = single_input(api, name, parameter)

    result.is_optional = name in ("settings", "user", *meanings.OPTIONAL.get(call, "").split())
    guard = f"if (present({name})) " * result.is_optional
    result.declared += ", optional" * result.is_optional
    if base in api.callbacks:
        result.before += f"\n{guard}{name}_c = c_funloc({name})"
    if is_output and result.is_optional:
        result.passed = f"merge({result.passed}, c_null_ptr, present({name}))"
        result.after = [guard + line for line in result.after]
    elif is_output and base == "spargo_matrix" and not call.endswith("_destroy"):
        result.after.append(f"call count_from_one(this, {name})")
    return result
