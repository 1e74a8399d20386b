"""The wheel in dist/ solves in a new environment. `make test-wheel` runs this, and it downloads."""

import json
import shutil
import sys
import zipfile

import pytest

from support.building import VERSION
from support.launch import ROOT, run

WHEEL = ROOT / "dist" / f"spargo-{VERSION}-py3-none-manylinux_2_28_x86_64.whl"
SOLVE = "solve", "--problem=poisson2d:20", "--json"
SAMPLE = ROOT / "samples" / "pde3d.py", "6", "backend=cpu"
SERIAL = """import numpy, scipy.sparse, spargo
A = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(99, 99))
assert abs(spargo.solve(A, numpy.ones(99), **{}).max() - 1250) < 1e-3
"""


def environment(folder, *packages):
    """Returns its folder of programs."""
    run(sys.executable, "-m", "venv", folder, timeout=300)
    install = "-m", "pip", "install", "--only-binary=:all:", "--no-compile", WHEEL, *packages
    run(folder / "bin" / "python", *install, env={"PYTHONPATH": ""}, timeout=600)
    return folder / "bin"


def run_in(programs, *command, **options):
    """With no compiler on the path, and without this checkout's package."""
    env = {"PATH": str(programs), "PYTHONPATH": "", "OMPI_MCA_plm_rsh_agent": "/bin/false"}
    return run(*command, env=env, cwd=programs, **options)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return environment(tmp_path_factory.mktemp("alone"))


@pytest.fixture(scope="module", params=["mpich", "openmpi"])
def with_mpi(request, tmp_path_factory):
    """The folder of programs, and the words that start two ranks. Open MPI is this machine's."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "mpich":
        return environment(folder, "mpi4py", "mpich"), (folder / "bin" / "mpiexec", "-n", "2")
    return environment(folder, "mpi4py"), (shutil.which("mpirun"), "-n", "2")


@pytest.mark.parametrize("precond", ["auto", "amg", "direct"])
def test_python_and_the_command_solve(alone, precond):
    run_in(alone, "python", "-c", SERIAL.format({"precond": precond}))
    assert json.loads(run_in(alone, "spargo", *SOLVE, f"--precond={precond}").stdout)["converged"]


def test_it_takes_from_the_machine_only_what_every_linux_has(alone):
    every = "libc", "libm", "libdl", "librt", "libpthread", "libz", "libgcc_s"
    (site,) = alone.parent.glob("lib/*/site-packages")
    files = [*site.glob("spargo/prefix/lib/*"), site / "spargo/prefix/bin/spargo"]
    for path in *files, *site.glob("spargo.libs/*"), site / "spargo/prefix/bin/spargo_openmpi":
        assert str(ROOT) not in run("objdump", "-p", path).stdout.replace(str(path), ""), path
    assert {"libspargo_cuda.so", "libspargo_blas.so"} < {path.name for path in files}
    for path in files:
        for line in run("ldd", path).stdout.splitlines():
            if "=>" in line and str(site) not in line:
                assert line.split(".so")[0].strip() in every, path


def test_the_plugin_loads_without_a_toolkit(alone):
    script = "import spargo; print(spargo.Context().report['backend_reason'])"
    assert run_in(alone, "python", "-c", script).stdout.startswith("found ")


def test_the_dense_routines_find_the_bundled_blas(alone):
    script = """import numpy
from spargo import capi
stream = capi.stream_create(capi.context_create_serial("backend=cpu"), 0)
a, x, y = numpy.full((2, 2), 3.0, order="F"), numpy.ones(2), numpy.zeros(2)
capi.blas_gemv(stream, capi.NO_TRANSPOSE, 2, 2, 1, a, 2, x, 1, 0, y, 1)
print(*y)"""
    assert run_in(alone, "python", "-c", script).stdout == "6.0 6.0\n"


def test_it_holds_the_licences_of_what_it_bundles():
    names = [name for name in zipfile.ZipFile(WHEEL).namelist() if not name.endswith("/")]
    for work in "NOTICE", "mumps", "libscotch", "metis", "libopenblas", "mpich", "cuda-cudart":
        assert any(f"/licenses/{work}" in name for name in names), work


@pytest.mark.parametrize("precond", ["amg", "direct"])
def test_two_ranks_solve(with_mpi, precond):
    programs, launcher = with_mpi
    printed = run_in(programs, *launcher, "python", *SAMPLE, f"precond={precond}").stdout
    assert printed.count("largest error") == 1 and float(printed.split("largest error")[1]) < 1e-9
    done = run_in(programs, *launcher, "spargo", *SOLVE, f"--precond={precond}")
    report = json.loads(done.stdout)
    assert (report["converged"], report["ranks"]) == (True, 2)


def test_mpi4py_that_comes_late_keeps_its_own_mpi_and_is_refused(with_mpi):
    programs, launcher = with_mpi
    late = """from mpi4py import MPI
assert MPI.COMM_WORLD.size == 2
try:
    spargo.Context(MPI.COMM_WORLD)
except spargo.BadInput as error:
    print(error)"""
    printed = run_in(programs, *launcher, "python", "-c", SERIAL.format({}) + late).stdout
    assert printed.count("import mpi4py.MPI before") == 2
