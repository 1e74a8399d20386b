"""A pytest plugin for slow builds. `--sample N` keeps at most N cases of each test, chosen by a
hash of their names, and every case that is marked `kernels`."""

import zlib
from collections import Counter

import pytest


def pytest_addoption(parser):
    parser.addoption("--sample", type=int, default=0, help="cases of each test; 0 keeps all")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    seen, dropped = Counter(), set()
    for item in sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode())):
        seen[item.function] += 1
        if 0 < config.option.sample < seen[item.function] and not item.get_closest_marker(
            "kernels"
        ):
            dropped.add(item)
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
