"""Runs a program on MPI ranks, on a chosen backend, under a time limit."""

import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("SPARGO_BUILD", "build")
SPARGO = BUILD / "bin" / "spargo"
WITH_PACKAGE = {"PYTHONPATH": str(ROOT / "python")}
WITH_TESTS = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/test"}

# Tests run on one host, as any user, with more ranks and threads than cores.
CROWDED_HOST = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_opal_cuda_support": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "PMIX_MCA_gds": "hash",
    "HWLOC_COMPONENTS": "-linuxio",  # a search for devices takes longer than most programs run
    "HWLOC_PLUGINS_PATH": "",
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_NUM_THREADS": "1",
}


def start(command, ranks, session, env, **options):
    """Returns the Popen. `session` is a folder of its own: launchers race to make a common one."""
    words = [str(word) for word in (("mpirun", "-n", ranks, *command) if ranks else command)]
    inherited = {key: value for key, value in os.environ.items() if key != "SPARGO_OPTIONS"}
    env = inherited | CROWDED_HOST | {"OMPI_MCA_orte_tmpdir_base": str(session)} | (env or {})
    # A rank that waits yields its core. Linux schedules what setsid() has set apart as one group,
    # so the core then goes to a peer, and not to another test for a whole time slice.
    options.setdefault("start_new_session", bool(ranks))
    return subprocess.Popen(words, env=env, stdin=subprocess.DEVNULL, **options)


def run(*command, ranks=None, timeout=60, env=None, cwd=None, status=0):
    """Returns the CompletedProcess, with text output.

    With `ranks` the program runs under mpirun. Fails the test on a hang, or unless the exit status
    is `status`; None accepts any.
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
    with tempfile.TemporaryDirectory(prefix="mpi", ignore_cleanup_errors=True) as session:
        process = start(command, ranks, session, env, cwd=cwd, **pipes)
        words = process.args
        try:
            output, errors = process.communicate(timeout=timeout)
            fault = status not in (None, process.returncode) and f"exited {process.returncode}"
        except subprocess.TimeoutExpired:
            process.terminate()  # not a kill, so that mpirun ends its ranks
            output, errors = process.communicate()
            fault = f"ran for over {timeout} s"
        finally:
            process.terminate()  # Ctrl-C does not reach another session
    # Tests fail allocations on purpose, and AddressSanitizer remarks on each.
    errors = re.sub(r"==\d+==WARNING: AddressSanitizer failed to allocate .*\n", "", errors)
    if fault:
        pytest.fail(f"{shlex.join(words)} {fault}\n{output[-4000:]}\n{errors[-8000:]}", False)
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


def preloading(library):
    """The words that preload a library of build/test into a program, and not into its launcher."""
    return "env", f"LD_PRELOAD={os.environ.get('LD_PRELOAD', '')} {BUILD}/test/lib{library}.so"


def unshare(*namespaces):
    """The words that start a command in new namespaces, which end with it."""
    return ["unshare", *(["--map-root-user"] if os.geteuid() else []), *namespaces]


@dataclass(frozen=True)
class Backend:
    name: str
    setting: str  # the value for `backend=` and `--backend`
    plugin_folder: Path

    @property
    def env(self):
        return {"SPARGO_PLUGIN_PATH": str(self.plugin_folder)}

    def run(self, *command, env=None, **options):
        """As `run`, with this backend's plugin in place. The program must ask for `setting`."""
        return run(*command, env=self.env | (env or {}), **options)


CPU = Backend("cpu", "cpu", BUILD / "lib")
CHECKING = Backend("checking", "cuda", BUILD / "test" / "checking")
CUDA = Backend("cuda", "cuda", BUILD / "lib")
BACKENDS = {backend.name: backend for backend in (CPU, CHECKING, CUDA)}
