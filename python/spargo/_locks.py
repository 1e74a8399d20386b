"""One thread at a time uses a context, and a forked child only where that is safe."""

import contextlib
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from ._errors import Unsupported

NO_CUDA = "CUDA does not survive a fork; use `spawn`, or new objects with backend='cpu'"
NO_MPI = "MPI does not survive a fork; use new objects with no `comm`"

# That of the context in use. Its objects may be dropped on any thread, and take it then.
LOCK: ContextVar[Any] = ContextVar("lock", default=contextlib.nullcontext())  # noqa: B039


class ContextLock:
    def __init__(self) -> None:
        self.lock, self.process = threading.RLock(), os.getpid()
        self.refusal_after_fork: str | None = None

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        if self.process != os.getpid():
            self.inherit()
        with self.lock:
            token = LOCK.set(self.lock)
            try:
                yield
            finally:
                LOCK.reset(token)

    def inherit(self) -> None:
        if self.refusal_after_fork:
            raise Unsupported(self.refusal_after_fork)
        if not self.lock.acquire(blocking=False):
            raise Unsupported("another thread was using this context at the fork; make a new one")
        self.process = os.getpid()
        self.lock.release()
