"""Options and fixtures of the whole suite. See docs/testing.md."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from support.launch import BACKENDS, CUDA


def pytest_addoption(parser):
    add = parser.getgroup("spargo").addoption
    add("--backend", action="append", choices=list(BACKENDS), help="only this backend's tests")
    add("--require-gpu", action="store_true", help="fail GPU tests that would be skipped")
    add("--full", action="store_true", help="whole sweeps, and the tests marked full")


def backend_of(item):
    """A test with no backend of its own counts as the CPU's, unless it is marked gpu."""
    backend = item.callspec.params.get("backend") if hasattr(item, "callspec") else None
    return getattr(backend, "name", "cuda" if item.get_closest_marker("gpu") else "cpu")


def pytest_collection_modifyitems(config, items):
    backends = config.getoption("--backend") or BACKENDS
    kept, dropped = [], []
    for item in items:
        too_long = item.get_closest_marker("full") and not config.getoption("--full")
        (dropped if too_long or backend_of(item) not in backends else kept).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@functools.cache
def why_no_gpu():
    if not (CUDA.plugin_folder / "libspargo_cuda.so").exists():
        return "the CUDA plugin was not built"
    listed = subprocess.getoutput("nvidia-smi -L").startswith("GPU")
    return None if listed else "nvidia-smi lists no GPU"


def pytest_runtest_setup(item):
    if backend_of(item) == "cuda" and why_no_gpu():
        (pytest.fail if item.config.getoption("--require-gpu") else pytest.skip)(why_no_gpu())


@pytest.fixture(scope="session", params=BACKENDS.values(), ids=list(BACKENDS))
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(scope="session")
def matrices():
    """The folder of public matrices, which holds INDEX.tsv."""
    if not os.environ.get("SPARGO_MATRICES"):
        pytest.skip("SPARGO_MATRICES does not name a folder of test matrices")
    return Path(os.environ["SPARGO_MATRICES"]).resolve()
