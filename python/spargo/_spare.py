"""Keeps a GPU context from one call of `solve` for the next, since to make one takes as long as
to solve 100,000 rows. It gives back its device memory in between."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from ._arrays import library_of
from ._context import Context, context_for
from ._library import call
from ._settings import Value, as_text, take

# At most one, under all that shaped it. Whoever uses it takes it out.
SPARE: dict[object, Context] = {}


@contextlib.contextmanager
def borrowed_context(settings: dict[str, Value], matrix: Any) -> Iterator[Context]:
    """Takes the context's settings out of `settings`. After an error it is not kept."""
    ours = take(settings, "context")
    variables = sorted(item for item in os.environ.items() if item[0].startswith("SPARGO_"))
    key = os.getpid(), library_of(matrix).device, as_text(ours), *variables
    context = SPARE.pop(key, None) or context_for(None, None, ours, matrix)
    yield context
    if context._device is not None:
        with context._lock.held():
            context._stream = None  # the caller's, which may end before the next call
            call("memory_trim", context)
        SPARE.clear()
        SPARE[key] = context
