"""Settings as keywords, which are their keys with an underscore for each dot."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ._errors import BadInput
from ._library import call

Value = str | int | float | bool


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


def setting_of(keyword: str) -> Setting:
    known = {setting.keyword: setting for setting in describe_settings()}
    if keyword == "guess":
        raise BadInput("give the guess as x0")
    if keyword not in known:
        raise BadInput(f"unknown setting '{keyword}'; choose from {', '.join(known)}")
    return known[keyword]


def as_text(settings: Mapping[str, Value]) -> str:
    pairs = []
    for keyword, value in settings.items():
        text = ("yes" if value else "no") if isinstance(value, bool | np.bool_) else str(value)
        if text.split() != [text]:
            raise BadInput(f"{keyword} cannot be {text!r}; give one word or number")
        pairs.append(f"{setting_of(keyword).key}={text}")
    return " ".join(pairs)


def take(settings: dict[str, Value], *owners: str) -> dict[str, Value]:
    """Moves out the settings of those objects."""
    return {key: settings.pop(key) for key in list(settings) if setting_of(key).owner in owners}
