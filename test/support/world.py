"""What a test that runs on ranks is given: a context, and ways between SciPy's data and Spargo's.

Every rank holds the whole of a test's NumPy data, and every rank checks the whole result.
"""

import contextlib
import os

import numpy as np
import pytest
import scipy.sparse as sp

from spargo import Error, Status, describe_settings
from spargo._handles import Context, Layout, Matrix, Solver, Vector
from spargo._library import Array, Space, call, type_number

SCALARS = (np.float32, np.float64, np.complex64, np.complex128)
DOUBLES = (np.float64, np.complex128)
SCALAR_NAMES = dict(zip(SCALARS, ("real32", "real64", "complex64", "complex128"), strict=True))
PARTITIONS = ("even", "uneven", "listed")
SPACES = ("host", "device")


def choices_of(key):
    """From the library, so that the sweeps take up a new format or method unasked."""
    (setting,) = (setting for setting in describe_settings() if setting.key == key)
    return tuple(setting.choices.split("|"))


def is_complex(scalar):
    return np.dtype(scalar).kind == "c"


def in_type(number, scalar):
    """Drops the imaginary part for a real type."""
    return number if is_complex(scalar) else number.real


def random_values(shape, scalar, seed=0):
    """Of either sign, and never near zero, so that a lost term shows."""
    parts = np.random.default_rng(seed).uniform(-1, 1, (2, *np.atleast_1d(shape)))
    parts += np.copysign(0.5, parts)
    return in_type(parts[0] + 1j * parts[1], scalar).astype(scalar)


def widened(values):
    return values.astype(np.result_type(values.dtype, np.float64))


def assert_within(actual, expected, bound):
    """Entry by entry. A NaN fails."""
    assert actual.shape == expected.shape
    wrong = np.argwhere(~(abs(actual - expected) <= bound))
    if len(wrong):
        first = tuple(wrong[0])
        raise AssertionError(
            f"{len(wrong)} of {actual.size} entries are wrong, from {wrong[0]} to {wrong[-1]}; "
            f"the first is {actual[first]}, not {expected[first]}"
        )


@contextlib.contextmanager
def refused(pattern=".", status=Status.BAD_INPUT):
    """The block must fail with that status, and a message that matches."""
    with pytest.raises(Error, match=pattern) as caught:
        yield
    assert caught.value.status == status, caught.value


class DeviceArray:
    """A copy of a NumPy array in the backend's memory, which the binding takes as an array."""

    def __init__(self, world, values):
        self.world, self.like = world, values
        self.address = call("memory_allocate", world.context, max(values.nbytes, 1))
        world.store(self.address, values)
        self.handle = self.starting_at(0)

    def starting_at(self, byte):
        return Array(self.address + byte, type_number(self.like.dtype), Space.DEVICE)

    def read(self):
        return self.world.load(self.address, self.like.shape, self.like.dtype)

    def __del__(self):
        call("memory_free", self.world.context, self.address)


class World:
    def __init__(self, backend, communicator, **options):
        self.backend, self.communicator = backend, communicator
        self.rank, self.ranks = communicator.rank, communicator.size
        # Three threads split few sizes evenly. Poison makes a read of unwritten memory show.
        usual = {"backend": backend.setting, "threads": 3 if self.ranks == 1 else 1}
        # Pooled ranks would test only the path of one.
        asked = os.environ.get("SPARGO_TEST_SETTINGS", "").split()
        self.options = (
            usual | {"pool_ranks": "no"} | dict(word.split("=") for word in asked) | options
        )
        self.settings = " ".join(f"{key}={value}" for key, value in self.options.items())
        self.context = self.new_context("poison=yes")
        self.report = self.context.report

    def new_context(self, settings=""):
        return Context.create(self.communicator, f"{self.settings} {settings}")

    def having(self, **options):
        """The same ranks, with other settings for their contexts."""
        return World(self.backend, self.communicator, **options)

    def bytes_held(self):
        return self.report["live_bytes"], self.report["host_bytes"]

    def agreed(self, value):
        """Returns the value, which must be the same on every rank."""
        values = self.communicator.allgather(value)
        assert values == [value] * self.ranks
        return value

    def built_once(self, build, *arguments):
        """Ranks share a core, so one builds a costly system or answer for all."""
        return self.communicator.bcast(None if self.rank else build(*arguments))

    def store(self, address, values):
        call("memory_copy", self.context, address, values, values.nbytes)

    def load(self, address, shape, dtype):
        values = np.empty(shape, dtype, order="F")
        call("memory_copy", self.context, values, address, values.nbytes)
        return values

    def placed(self, values, space):
        values = np.asfortranarray(values)
        return DeviceArray(self, values) if space == "device" else values

    def layout(self, size, partition="even", context=None):
        """`uneven` leaves a rank empty; `listed` deals out shuffled runs of indices."""
        context = context or self.context
        if partition == "even":
            return Layout.create(context, size)
        rng = np.random.default_rng(size)
        if partition == "uneven":
            shares = rng.uniform(0.2, 1, self.ranks)
            if self.ranks > 1:
                shares[rng.integers(self.ranks)] = 0
            return Layout.from_count(
                context, rng.multinomial(size, shares / sum(shares))[self.rank]
            )
        runs = np.array_split(np.arange(size), 13)
        shuffled = np.concatenate([runs[index] for index in rng.permutation(len(runs))])
        owned = np.array_split(shuffled, self.ranks)[self.rank]
        return Layout.from_indices(context, owned.size, owned)

    def owned(self, layout):
        return layout.to_global(np.arange(layout.local_size))

    def vector(self, layout, values, scalar=None):
        """`values` has a row for each global index."""
        values = np.asarray(values, scalar)
        values = values[:, None] if values.ndim == 1 else values
        vector = Vector.create(layout, values.dtype, values.shape[1])
        vector.set_values(np.asfortranarray(values[self.owned(layout)]))
        return vector

    def gather(self, vector):
        """The whole vector in global order, with a column for each of its own."""
        layout = vector.layout
        whole = np.empty((layout.global_size, vector.columns), vector.dtype)
        for owned, values in self.communicator.allgather((self.owned(layout), vector.get_values())):
            whole[owned] = values
        return whole

    def matrix(self, a, settings="", partition="even", context=None):
        rows = self.layout(a.shape[0], partition, context)
        columns = rows if a.shape[0] == a.shape[1] else self.layout(a.shape[1], partition, context)
        matrix = Matrix.create(rows, columns, a.dtype, settings)
        self.assemble(matrix, a)
        return matrix

    def assemble(self, matrix, a):
        ours = sp.csr_array(a)[self.owned(matrix.rows)]
        matrix.insert_rows(ours.indptr, ours.indices, ours.data)
        matrix.assemble()

    def gather_matrix(self, matrix):
        """Keeps stored zeros, and the order of each row's entries."""
        offsets, columns, values = matrix.get_rows()
        shape = (len(offsets) - 1, matrix.columns.global_size)
        ours = sp.csr_array((values, columns, offsets), shape)
        owned, blocks = zip(
            *self.communicator.allgather((self.owned(matrix.rows), ours)), strict=True
        )
        return sp.vstack(blocks, format="csr")[np.argsort(np.concatenate(owned))]

    def outcome(self, solver, b, x):
        """Solves, and returns the report, which must fit the status and agree over the ranks."""
        try:
            solver.solve(b, x)
            converged = True
        except Error as error:
            if error.status != Status.NOT_CONVERGED:
                raise
            converged = False
        report = dict(solver.report)
        assert report["converged"] == converged == (report["reason"] == "converged")
        self.agreed([report[key] for key in ("reason", "iterations", "method", "precond")])
        return report

    def solve(self, a, b, settings="", guess=None, partition="even", context=None):
        """Returns x, shaped like b, and the report."""
        matrix = self.matrix(a, partition=partition, context=context)
        start = np.zeros(np.shape(b)) if guess is None else guess
        x = self.vector(matrix.columns, start, a.dtype)
        solver = Solver.create(matrix.operator, settings)
        report = self.outcome(solver, self.vector(matrix.rows, b, a.dtype), x)
        return self.gather(x).reshape(np.shape(b)), report
