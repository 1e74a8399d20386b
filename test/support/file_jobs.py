"""Queues many reads and writes, and runs them in one launch of copy_files."""

import re

import numpy as np
import scipy.io
import scipy.sparse as sp

from support.launch import BUILD

REAL64, COMPLEX64, COMPLEX128 = 1, 2, 3
BAD_INPUT = 2


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def succeeded(status, message, _):
    assert status == 0, message


class Jobs:
    def __init__(self, folder):
        self.folder, self.words, self.checks = folder, [], []

    def add(self, name, contents, check, kind="matrix", argument="", ending=".mtx"):
        """`contents` is text, bytes or a path. `check` gets the status, message and output,
        which is also returned."""
        source = self.folder / name
        if isinstance(contents, str | bytes):
            assert not source.exists()
            source.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        elif contents:
            source = contents
        output = self.folder / f"{len(self.checks)}.out{ending}"
        self.words += [kind, source, output, argument]
        self.checks.append((name, check, output))
        return output

    def accept(self, name, contents, expected, rhs=None, load=scipy.io.mmread, **options):
        def check(status, message, output):
            assert status == 0, message
            np.testing.assert_array_equal(dense(load(output)), dense(expected))
            rhs_output = output.with_name(output.name + ".rhs.mtx")
            assert rhs_output.exists() == (rhs is not None)
            if rhs is not None:
                np.testing.assert_array_equal(scipy.io.mmread(rhs_output), dense(rhs))

        self.add(name, contents, check, **options)

    def refuse(self, name, contents, cause, line=None, **options):
        def check(status, message, output):
            assert status == BAD_INPUT, message
            assert (f"{name}, line {line}: " if line else name) in message
            assert re.search(cause, message), message
            assert not output.exists()

        self.add(name, contents, check, **options)

    def run(self, backend, ranks, settings=""):
        program = BUILD / "test" / "copy_files"
        settings += f" backend={backend.setting} threads=3"
        lines = backend.run(
            program, settings, *self.words, ranks=ranks, timeout=120
        ).stdout.splitlines()
        faults = []
        for line, (name, check, output) in zip(lines, self.checks, strict=True):
            status, _, message = line.partition(" ")
            try:
                check(int(status), message, output)
            except AssertionError as fault:
                faults.append(f"{name}: {fault}")
        assert not faults, "\n".join(faults)
        assert not list(self.folder.glob(".*partial"))
