"""A process for calls that may overrun their time or crash, and cannot be stopped from within."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

Result = TypeVar("Result")


class Lost(Exception):
    """The process has ended, with all that it held."""


class Overran(Lost):
    pass


def serve(pipe: Connection) -> None:
    pipe.send(None)
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        pipe.send(function(*arguments))


class Worker:
    """Starts when it is first called, and again after it is lost."""

    def __init__(self) -> None:
        self.process: BaseProcess | None = None

    def start(self) -> None:
        # A forked child would have one thread and no GPU.
        spawning = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawning.Pipe()
        self.process = spawning.Process(target=serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        self.pipe.recv()

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.join()
            self.pipe.close()
            self.process = None

    def call(
        self, function: Callable[..., Result], *arguments: Any, seconds: float | None = None
    ) -> Result:
        if not self.process:
            self.start()
        try:
            self.pipe.send((function, arguments))
            if self.pipe.poll(seconds):
                result: Result = self.pipe.recv()
                return result
        except (EOFError, ConnectionError):
            self.close()
            raise Lost("crashed") from None
        self.close()
        raise Overran("out of time")
