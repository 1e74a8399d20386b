"""A pytest plugin for slow builds. Of each test it keeps a few cases, in which every value of every
parameter appears, or only the first of those."""

import itertools
import zlib
from collections import defaultdict

import pytest


def pytest_addoption(parser):
    parser.addoption("--most-cases", type=int, help="of each test")


def values_of(item):
    parameters = dict(item.callspec.params) if hasattr(item, "callspec") else {}
    if place := parameters.pop("world", None):
        parameters |= place._asdict()
    return {(name, repr(value)) for name, value in parameters.items()}


def cover(cases):
    """The hash breaks ties, so that the tests do not all take their first values together."""
    cases = sorted(cases, key=lambda case: zlib.crc32(case.nodeid.encode()))
    unseen = {case: values_of(case) | {"the test itself"} for case in cases}
    while any(unseen.values()):
        best = max(unseen, key=lambda case: len(unseen[case]))
        unseen = {case: values - unseen[best] for case, values in unseen.items()}
        yield best


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    tests = defaultdict(list)
    for item in items:
        tests[item.function].append(item)
    most = config.getoption("--most-cases")
    kept = {case for cases in tests.values() for case in itertools.islice(cover(cases), most)}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]
