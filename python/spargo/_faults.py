"""Exceptions from Python that runs inside a call of the library: operators, monitors and Ctrl-C.

One cannot cross C. So it is kept, the library is asked to stop, and it is raised afterwards.
"""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


class Faults:
    def __init__(self) -> None:
        self.kept: list[BaseException] = []

    def attempt(self, function: Callable[..., object], *arguments: Any) -> bool:
        """Whether the library should stop."""
        try:
            return bool(function(*arguments) or self.kept)
        except BaseException as fault:
            self.kept.append(fault)
            return True

    @contextlib.contextmanager
    def collected(self) -> Iterator[None]:
        """Around a call of the library. Python may run a signal's handler where no `try` is."""
        handler = signal.getsignal(signal.SIGINT)
        with contextlib.ExitStack() as stack:
            stack.callback(self.raise_first)
            if callable(handler) and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, handler)
                signal.signal(signal.SIGINT, lambda *signalled: self.attempt(handler, *signalled))
            yield

    def raise_first(self) -> None:
        kept, self.kept = self.kept, []
        if kept:
            raise kept[0]
