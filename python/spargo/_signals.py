"""Wraps Python's signal handlers for a while."""

import ctypes
import importlib
import signal
import threading
from collections.abc import Callable
from typing import Any

Handler = Callable[..., object]

# The `signal` module is this one with enumerations, which make a look at every handler slow.
BARE = importlib.import_module("_signal")
NUMBERS = sorted(map(int, signal.valid_signals()))

sigaction = ctypes.CDLL(None).sigaction
Action = ctypes.c_uint64 * 32  # room for a struct sigaction


def replace(number: int, handler: Handler) -> None:
    """Python also resets the system's action, which may be faulthandler's or have other flags."""
    action = Action()
    sigaction(number, None, action)
    BARE.signal(number, handler)
    sigaction(number, action, None)


class Interception:
    def __init__(self) -> None:
        self.replaced: list[tuple[int, Handler, Handler]] = []

    def start(self, wrap: Callable[[Any], Handler]) -> None:
        if threading.current_thread() is not threading.main_thread():
            return  # where no handler runs
        for number, handler in zip(NUMBERS, map(BARE.getsignal, NUMBERS), strict=True):
            if callable(handler):
                self.replaced.append((number, handler, wrapper := wrap(handler)))
                replace(number, wrapper)

    def stop(self) -> None:
        for number, handler, wrapper in self.replaced:
            if BARE.getsignal(number) is wrapper:  # a handler may have set its successor
                replace(number, handler)
