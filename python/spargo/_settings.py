"""Settings as keywords, with an underscore for each dot of their keys, or as dictionaries."""

import difflib
import functools
import re
import string
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._errors import BadInput
from ._library import call

Value = str | int | float | bool | Mapping[str, Any]

SCIPYS = {
    "tol": "rtol",
    "maxiter": "max_iterations",
    "callback": "monitor, which gets the column, the iteration and the residual",
    "damp": "damping, of least_squares",
    "iter_lim": "max_iterations",
    "btol": "rtol",
    "sigma": "shift, of eigen",
    "largest": "which='highest', of eigen",
    "B": "mass, of eigen",
    "v0": "x0",
}


class Setting(NamedTuple):
    owner: str  # "context", "matrix" or "solver"
    key: str
    initial: str
    choices: str
    help: str

    @property
    def keyword(self) -> str:
        return self.key.replace(".", "_")


@functools.cache
def describe_settings() -> tuple[Setting, ...]:
    """Every setting of the library."""
    indices = range(call("settings_count"))
    return tuple(Setting(*call("settings_describe", index)) for index in indices)


@functools.cache
def by_keyword() -> dict[str, Setting]:
    return {setting.keyword: setting for setting in describe_settings()}


def split_path(words: str, leaves: set[str]) -> list[str] | None:
    """`smoother_fill_levels` as its components, each the end of some key, and perhaps a number."""
    if words.rstrip(string.digits) in leaves:
        return [words]
    for leaf in sorted(leaves):
        start = re.match(rf"({leaf}\d*)_", words)
        if start and (rest := split_path(words[start.end() :], leaves)):
            return [start[1], *rest]
    return None


def key_of(keyword: str) -> str:
    """A keyword may also be the key itself, and may start with a solver's name and a colon."""
    known = by_keyword()
    name, colon, plain = keyword.replace(".", "_").rpartition(":")
    if plain == "guess":
        raise BadInput("give the guess as x0")
    if plain in SCIPYS:
        raise BadInput(f"`{plain}` is SciPy's word; Spargo's is {SCIPYS[plain]}")
    if plain in known:
        return name + colon + known[plain].key
    leaves = {item.key.rpartition(".")[2] for item in known.values() if item.owner == "solver"}
    if plain.startswith("precond_") and (path := split_path(plain, leaves)):
        return name + colon + ".".join(path)
    nearest = difflib.get_close_matches(plain, known, n=1, cutoff=0)[0]
    raise BadInput(
        f"unknown setting '{keyword}'; the nearest is {nearest}; choose from {', '.join(known)}"
    )


def flatten(settings: Mapping[str, Value], prefix: str = "") -> Iterator[tuple[str, Value]]:
    """In a part's dictionary, `kind` names the part."""
    for word, value in settings.items():
        keyword = prefix if prefix and word == "kind" else f"{prefix}_{word}" if prefix else word
        if isinstance(value, Mapping):
            yield from flatten(value, keyword)
        else:
            yield keyword, value


def as_text(settings: Mapping[str, Value]) -> str:
    pairs: dict[str, str] = {}
    for keyword, value in flatten(settings):
        text = ("yes" if value else "no") if isinstance(value, bool | np.bool_) else str(value)
        key = key_of(keyword)
        if text.split() != [text] or key.split() != [key]:
            raise BadInput(f"{keyword} cannot be {text!r}; give one word or number")
        if pairs.setdefault(key, text) != text:
            raise BadInput(f"{keyword} is given twice, as {pairs[key]} and as {text}")
    return " ".join(f"{key}={text}" for key, text in pairs.items())


def owner_of(keyword: str) -> str:
    listed = by_keyword().get(key_of(keyword).replace(".", "_"))
    return listed.owner if listed else "solver"


def take(settings: dict[str, Value], *owners: str) -> dict[str, Value]:
    """Moves out the settings of those objects."""
    return {key: settings.pop(key) for key in list(settings) if owner_of(key) in owners}
