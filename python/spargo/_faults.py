"""Exceptions from Python that runs inside a call of the library: callbacks and signal handlers.

One cannot cross C. So it is kept, the library is asked to stop, and it is raised afterwards.
"""

import threading
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from ._signals import Handler, Interception

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Faults(threading.local):
    def __init__(self) -> None:
        self.of_callbacks: list[BaseException] | None = None  # of the innermost call, if any
        self.of_signals: list[BaseException] = []

    def pending(self) -> list[BaseException]:
        return self.of_signals or self.of_callbacks or []


FAULTS = Faults()


def attempt(callback: Callable[..., object], *arguments: Any) -> object:
    """The callback's result, or True, which stops the library, once there is a fault."""
    try:
        result = callback(*arguments)
    except BaseException as fault:
        if FAULTS.of_callbacks is None:
            raise
        FAULTS.of_callbacks.append(fault)
    return True if FAULTS.pending() else result


def handle_signal(handler: Handler, *arguments: Any) -> None:
    """Python runs a handler anywhere, also where ctypes or `__del__` would drop its exception."""
    try:
        handler(*arguments)
    except BaseException as fault:
        if FAULTS.of_callbacks is None:
            raise
        FAULTS.of_signals.append(fault)


def raising_faults(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A callback's exception ends the innermost such function, and a handler's the outermost."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        outer, kept = FAULTS.of_callbacks, list[BaseException]()
        signals = Interception()
        try:
            FAULTS.of_callbacks = kept
            if outer is None:
                signals.start(lambda handler: partial(handle_signal, handler))
            return function(*arguments, **keywords)
        finally:
            FAULTS.of_callbacks = outer
            if outer is None:
                kept[:0], FAULTS.of_signals = FAULTS.of_signals, []
                signals.stop()
            if kept:
                del kept[1:]
                raise kept.pop()  # with no name for it, which would make a cycle

    return call
