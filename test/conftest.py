"""Hooks and fixtures of the whole suite. See docs/testing.md."""

import functools
import gc
import inspect
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from support.launch import BACKENDS, CUDA
from support.sweep import Place, share_between_hosts, sweep_cases
from support.team import Team


def chosen_backends(config):
    return config.getoption("--backend") or list(BACKENDS)


def pytest_generate_tests(metafunc):
    if "world" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("sweep")
    axes, config = marker.kwargs if marker else {}, metafunc.config
    by_backend = {
        name: list(sweep_cases(BACKENDS[name], axes, config.option.full, config.option.most_ranks))
        for name in chosen_backends(config)
    }
    if not config.option.full and not any(map(callable, axes.values())):
        share_between_hosts(by_backend)
    cases = [case for its_cases in by_backend.values() for case in its_cases]
    metafunc.parametrize(["world", *(axis for axis in axes if axis != "ranks")], cases)


@pytest.fixture(scope="session")
def teams(request):
    size, wrapper = request.config.option.most_ranks, shlex.split(request.config.option.under)
    teams = {name: Team(backend, size, wrapper) for name, backend in BACKENDS.items()}
    yield teams
    faults = [fault for team in teams.values() if (fault := team.finish())]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.fixture(autouse=True)
def _lend_teams(request, teams):
    request.node.teams = teams


def pytest_pyfunc_call(pyfuncitem):
    """A test that takes `world` runs on MPI ranks."""
    place = pyfuncitem.funcargs.get("world")
    if place is None:
        return None
    test = pyfuncitem.function
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    if fault := pyfuncitem.teams[place.backend.name].run(test, arguments):
        pytest.fail(fault, pytrace=False)
    return True


def parameters_of(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def backend_of(item):
    """A test with no backend of its own counts as the CPU's, unless it is marked gpu."""
    parameters = parameters_of(item)
    backend = getattr(parameters.get("world"), "backend", parameters.get("backend"))
    return getattr(backend, "name", "cuda" if item.get_closest_marker("gpu") else "cpu")


def pytest_collection_modifyitems(config, items):
    backends = chosen_backends(config)
    kept, dropped = [], []
    for item in items:
        too_long = item.get_closest_marker("full") and not config.getoption("--full")
        no_cases = not isinstance(parameters_of(item).get("world"), Place | None)
        (dropped if too_long or no_cases or backend_of(item) not in backends else kept).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def pytest_collection_finish():
    gc.freeze()  # or each full collection searches thousands of test items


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
