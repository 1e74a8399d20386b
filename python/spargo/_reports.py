"""Reports as mappings."""

import ctypes
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from ._library import CONSTANTS, call, from_c

FLAG, REAL, TEXT = (CONSTANTS[f"KIND_{name}"] for name in ("FLAG", "REAL", "TEXT"))
TEXT_SIZE = CONSTANTS["TEXT_SIZE"]


class Report(Mapping[str, Any]):
    """A live view of an object's results or settings."""

    def __init__(self, owner: Any, getter: str, *inputs: Any) -> None:
        self.owner, self.getter, self.inputs = owner, getter, inputs
        len(self)  # refuses a report that does not exist

    @cached_property
    def kinds(self) -> dict[str, int]:
        """It takes a call for each key, which a small solve would notice."""
        described = (call("report_describe_key", self, index) for index in range(len(self)))
        return {key: kind for key, kind, _ in described}

    @property
    def handle(self) -> int | None:
        """Asked for each time, so that a destroyed owner gives an error and not a stale pointer."""
        handle: int | None = call(self.getter, self.owner, *self.inputs)
        return handle

    def text(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(TEXT_SIZE)
        call("report_get_text", self, key, TEXT_SIZE, buffer)
        return str(from_c(buffer))

    def __getitem__(self, key: str) -> Any:
        kind = self.kinds[key]
        if kind == TEXT:
            return self.text(key)
        number = call("report_get_real" if kind == REAL else "report_get_integer", self, key)
        return bool(number) if kind == FLAG else number

    def __len__(self) -> int:
        return int(call("report_count_keys", self))

    def __iter__(self) -> Iterator[str]:
        return iter(self.kinds)

    def __repr__(self) -> str:
        return repr(dict(self))
