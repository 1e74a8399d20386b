"""Exceptions from Python that runs inside a call of the library: operators, monitors and Ctrl-C.

One cannot cross C. So it is kept, the library is asked to stop, and it is raised afterwards.
"""

import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from ._handles import asks_to_stop


class Faults:
    def __init__(self) -> None:
        self.kept: list[BaseException] = []

    def attempt(self, function: Callable[..., object], *arguments: Any) -> bool:
        """Whether the library should stop."""
        try:
            result = function(*arguments)
        except BaseException as fault:
            self.kept.append(fault)
            return True
        return bool(self.kept) or asks_to_stop(result)

    def around(self, call: Callable[..., None], *arguments: Any) -> None:
        """Makes a call of the library. Python may run a signal's handler where no `try` is."""
        handler: Any = signal.getsignal(signal.SIGINT)
        is_ours = callable(handler) and threading.current_thread() is threading.main_thread()
        try:
            if is_ours:
                signal.signal(signal.SIGINT, partial(self.attempt, handler))
            call(*arguments)
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, handler)
            self.raise_first()

    def raise_first(self) -> None:
        del self.kept[1:]
        if self.kept:
            raise self.kept.pop()
