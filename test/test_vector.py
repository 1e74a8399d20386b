"""Vector calls against NumPy."""

import math

import numpy as np
import pytest

import spargo
from spargo._handles import Layout, Norm, Vector
from spargo._library import call
from support.solving import each
from support.sweep import RANKS
from support.world import (
    PARTITIONS,
    SCALARS,
    SPACES,
    DeviceArray,
    assert_within,
    in_type,
    is_complex,
    random_values,
    refused,
    widened,
)

# Empty, less than a 16-byte load, less than a block, and many blocks with a ragged end.
SHAPES = ((0, 2), (1, 1), (3, 11), (255, 2), (4099, 5), (70001, 1))
ORDERS = {Norm.MAXIMUM: np.inf, Norm.ONE: 1, Norm.TWO: 2}


def check_arithmetic(world, x, y, z, u, v):
    """x and y hold u and v."""
    scalar, u, v = u.dtype, widened(u), widened(v)
    alpha, beta = in_type(-0.75 + 0.5j, scalar), in_type(1.5 - 2j, scalar)

    def expect(values, size):
        assert_within(world.gather(z), values, 4 * np.finfo(scalar).eps * abs(size))

    z.fill(np.nan)
    z.axpby(alpha, x, 0)
    expect(alpha * u, u)
    z.copy_from(y)
    expect(v, 0)
    z.axpby(alpha, x, beta)
    expect(alpha * u + beta * v, abs(alpha * u) + abs(beta * v))
    z.multiply(x, y)
    z.scale(beta)
    expect(beta * u * v, beta * u * v)
    z.divide(x, y)
    expect(u / v, u / v)
    z.invert(x)
    expect(1 / u, 1 / u)
    z.absolute(x)
    expect(abs(u), u)
    z.fill(alpha)
    expect(np.full(u.shape, alpha), 0)

    # Sums are in double precision whatever the type.
    bound = 4 * np.finfo(np.float64).eps * math.sqrt(len(u) + 2)
    dot = x.dot(y)
    assert_within(dot, np.sum(u.conj() * v, axis=0), bound * np.sum(abs(u * v), axis=0))
    assert_within(x.sum(), u.sum(axis=0), bound * abs(u).sum(axis=0))
    world.agreed(dot.tolist())
    assert np.array_equal(x.dot(y), dot)
    for norm, order in ORDERS.items():
        expected = np.linalg.norm(np.vstack([u, np.zeros(u.shape[1])]), order, axis=0)
        assert_within(x.norm(norm), expected, bound * expected)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=RANKS, scalar=SCALARS)
@each(shape=range(len(SHAPES)))
def test_arithmetic(world, scalar, shape):
    rows, columns = SHAPES[shape]
    layout = world.layout(rows, PARTITIONS[(shape + world.ranks) % len(PARTITIONS)])
    u, v = (random_values((rows, columns), scalar, seed) for seed in (1, 2))
    z = Vector.create(layout, scalar, columns)
    assert (z.shape, z.dtype) == ((layout.local_size, columns), scalar)
    assert not world.gather(z).any()
    check_arithmetic(world, world.vector(layout, u), world.vector(layout, v), z, u, v)


@pytest.mark.kernels
@pytest.mark.sweep(scalar=[np.float32, np.float64])
def test_more_entries_than_a_device_has_threads(world, scalar):
    layout = world.layout(1_500_007)
    u, v = (random_values((layout.global_size, 1), scalar, seed) for seed in (1, 2))
    x, y = world.vector(layout, u), world.vector(layout, v)
    check_arithmetic(world, x, y, Vector.create(layout, scalar), u, v)


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 2], scalar=SCALARS)
def test_wrapped_arrays_with_gaps_and_any_alignment(world, scalar):
    layout = world.layout(1001)
    u, v = (random_values((1001, 3), scalar, seed) for seed in (1, 2))
    memories, vectors = [], []
    for gap, values in enumerate((u, v, v), 1):
        padded = np.pad(values[world.owned(layout)], [(gap, 1), (0, 0)], constant_values=99)
        memories.append(DeviceArray(world, np.asfortranarray(padded)))
        start = memories[-1].starting_at(gap * padded.itemsize)
        vectors.append(Vector.wrap(layout, start, 3, stride=len(padded)))
    check_arithmetic(world, *vectors, u, v)
    written = memories[2].read()
    assert (written[3:-1] == in_type(-0.75 + 0.5j, scalar)).all()
    assert (written[[0, 1, 2, -1]] == 99).all()


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], scalar=[np.float32, np.float64])
def test_minimum_and_maximum(world, scalar):
    """Of either sign alone, with a zero, an infinity or a NaN, and with empty ranks."""
    for rows in (0, 1, 9001):
        sizes = abs(random_values(rows, scalar))
        values = np.column_stack([random_values(rows, scalar), *[sizes, -sizes] * 3])
        values[rows // 2 :][:1, 3:] = [0, 0, np.inf, np.nan]
        x = world.vector(world.layout(rows, "uneven"), values)
        np.testing.assert_array_equal(x.minimum(), values.min(axis=0, initial=np.inf))
        np.testing.assert_array_equal(x.maximum(), values.max(axis=0, initial=-np.inf))
    with refused("no order"):
        Vector.create(x.layout, np.complex64).maximum()


@pytest.mark.sweep(ranks=[1, 2], scalar=SCALARS)
def test_one_vector_may_fill_every_role(world, scalar):
    values = np.arange(40).reshape(20, 2).astype(scalar)
    x = world.vector(world.layout(20), values)
    x.copy_from(x)
    x.axpby(2, x, 3)
    x.multiply(x, x)
    assert np.array_equal(world.gather(x), (5 * values) ** 2)


@pytest.mark.kernels
@pytest.mark.sweep(source=SCALARS, target=SCALARS)
def test_types_convert_except_complex_to_real(world, source, target):
    layout, values = world.layout(77), np.asfortranarray(random_values((77, 2), source))
    x, y = world.vector(layout, values), Vector.create(layout, target, 2)
    writes = [
        lambda: y.copy_from(x),
        lambda: y.set_values(values),
        lambda: y.set_values(DeviceArray(world, values)),
        lambda: y.set_values(x.get_values(target)),
    ]
    for write in writes:
        y.fill(0)
        if is_complex(source) and not is_complex(target):
            with refused("complex"):
                write()
        else:
            write()
            assert np.array_equal(y.get_values(), values.astype(target))


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS, index_type=[np.int32, np.int64], space=SPACES)
def test_gather_and_scatter(world, scalar, index_type, space):
    layout, values = world.layout(900, "uneven"), random_values((900, 3), scalar)
    x, ours = world.vector(layout, values), values[world.owned(layout)]
    indices = np.random.default_rng(0).permutation(layout.local_size)[::2].astype(index_type)
    ours[indices] = news = random_values((indices.size, 3), scalar, seed=4)
    x.scatter(indices.size, world.placed(indices, space), world.placed(news, space))
    repeated = np.tile(np.arange(layout.local_size, dtype=index_type)[::-3], 2)
    gathered = x.gather(repeated.size, world.placed(repeated, space))
    on_device = DeviceArray(world, np.zeros_like(ours, order="F"))
    call("vector_get_values", x, on_device)
    assert np.array_equal(gathered, ours[repeated])
    assert np.array_equal(on_device.read(), ours)


@pytest.mark.sweep(ranks=[1, 2], index_type=[np.int32, np.int64])
def test_a_scatter_refuses_a_repeated_index_and_changes_nothing(world, index_type):
    x = world.vector(world.layout(4000), np.ones(4000))
    many = np.random.default_rng(0).permutation(2000)
    for indices in ([5, 5], [0, 1, 2, 0], [*many, many[700]]):
        with refused("repeats an index"):
            x.scatter(len(indices), np.array(indices, index_type), np.zeros(len(indices)))
    assert (world.gather(x) == 1).all()


@pytest.mark.kernels
@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS)
def test_the_2_norm_survives_extreme_sizes(world, scalar):
    layout, limits = world.layout(1000, "uneven"), np.finfo(scalar)
    values = random_values((1000, 1), scalar)
    scales = np.array([2.0 ** (limits.maxexp - 8), 1, 2.0 ** (limits.minexp + 2)])
    expected = np.linalg.norm(widened(values)) * scales
    assert_within(world.vector(layout, values * scales, scalar).norm(), expected, 1e-14 * expected)


@pytest.mark.sweep(ranks=[1, 3], scalar=SCALARS)
def test_norms_show_nan_and_infinity(world, scalar):
    values = np.ones((700, 3), scalar)
    values[400, :2] = np.nan, np.inf
    x = world.vector(world.layout(700), values)
    for norm, order in ORDERS.items():
        expected = [np.nan, np.inf, np.linalg.norm(np.ones(700), order)]
        np.testing.assert_allclose(x.norm(norm), expected, rtol=1e-15)


@pytest.mark.sweep(ranks=[1, 2])
def test_a_borrowed_vector_is_refused_until_given_back(world):
    layout = world.layout(10)
    x, y = Vector.create(layout, np.float64, 2), Vector.create(layout, np.float64, 2)
    with x.borrow() as (array, stride):
        world.store(array.data + 8 * stride, np.full(layout.local_size, 3.0))
        for use in (x.get_values, x.norm, lambda: y.copy_from(x), lambda: x.call("borrow")):
            with refused("borrow|lent"):
                use()
    assert world.gather(x).tolist() == [[0, 3]] * 10
    with refused():
        x.call("give_back")


@pytest.mark.sweep(ranks=[1, 2])
def test_vectors_that_do_not_match_are_refused(world):
    layout = world.layout(10)
    x = Vector.create(layout, np.float64)
    for other in (
        Vector.create(world.layout(12), np.float64),
        Vector.create(world.layout(10, "listed"), np.float64),
        Vector.create(layout, np.float32),
        Vector.create(layout, np.float64, 2),
        None,
    ):
        with refused():
            x.axpby(1, other, 1)
        with refused():
            x.multiply(x, other)
        with refused():
            x.dot(other)


@pytest.mark.sweep(ranks=[1, 2])
def test_bad_arguments_are_refused(world):
    layout = world.layout(10)
    x, memory = Vector.create(layout, np.float64), DeviceArray(world, np.zeros(40))
    for attempt in (
        lambda: Vector.create(layout, np.int32),
        lambda: Vector.create(layout, np.float64, 0),
        lambda: Vector.wrap(layout, None),
        lambda: Vector.wrap(layout, memory, 2, stride=layout.local_size - 1),
        lambda: x.set_values(None),
        lambda: x.fill(1j),
        lambda: x.scale(1j),
        lambda: x.norm(3),
        lambda: x.gather(1, np.array([layout.local_size])),
        lambda: x.gather(1, np.array([0.0])),
        lambda: x.scatter(1, np.array([-1]), np.ones(1)),
        lambda: x.scatter(1, np.array([2**32]), np.ones(1)),
        lambda: call("vector_gather", x, -1, np.array([0]), np.ones(1)),
    ):
        with refused():
            attempt()
    assert not world.gather(x).any()


@pytest.mark.sweep(ranks=[2])
def test_ranks_must_ask_for_the_same_vector(world):
    with refused():
        Vector.create(world.layout(10), np.float64, 1 + world.rank)
    with refused():
        Vector.create(world.layout(10), SCALARS[world.rank])


@pytest.mark.sweep()
def test_an_output_that_overlaps_an_input_in_part_is_refused(world):
    layout, values = world.layout(100), np.arange(300.0)
    memory = DeviceArray(world, values)

    def wrap(first):
        return Vector.wrap(layout, memory.starting_at(8 * first), 2, stride=100)

    x, twin = wrap(0), wrap(0)
    for y in (wrap(1), wrap(100)):
        for attempt in (("copy", x, y), ("axpby", 1, x, 1, y), ("multiply", y, x, y)):
            with refused("overlap in part"):
                call(f"vector_{attempt[0]}", *attempt[1:])
    assert np.array_equal(memory.read(), values)
    assert x.dot(wrap(1))[0] == values[:100] @ values[1:101]
    call("vector_axpby", 1, x, 1, twin)
    assert np.array_equal(memory.read()[:200], 2 * values[:200])


@pytest.mark.sweep()
def test_host_memory_wraps_only_on_the_cpu(world):
    values = np.ones(10)
    if world.backend.setting == "cpu":
        Vector.wrap(world.layout(10), values).scale(2)
        assert (values == 2).all()
    else:
        with refused():
            Vector.wrap(world.layout(10), values)


@pytest.mark.kernels
@pytest.mark.sweep(size=[(1 << 18) + 1, (4 << 20) + 12345])
def test_long_arrays_cross_to_the_backend_and_back_whole(world, size):
    """Both pass through pinned memory on a GPU, the longer one round its ring."""
    context = spargo.Context(backend=world.backend.setting, threads=2)
    values = np.arange(size, dtype=float)
    vector = Vector.create(Layout.create(context._object, size), float)
    vector.set_values(values)
    vector.scale(2)
    assert np.array_equal(vector.get_values()[:, 0], 2 * values)
