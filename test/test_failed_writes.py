"""Writes that the kernel fails, and kills in mid-write, leave the old output whole."""

import functools
import os
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from spargo import Status
from support.launch import BUILD, CPU, SPARGO, run, unshare
from support.structures import tridiagonal
from support.world import refused

OLD = b"the old output\n"
BAD_INPUT, NO_RESOURCES = 2, 3

SOLVE = "solve --problem poisson2d:40 --method cg --precond none"
WRITERS = {
    "x.mtx": f"{SOLVE} --output",
    "a.petsc": "convert --problem poisson2d:40",
    "a.mtx.gz": "convert --problem poisson2d:40",
    "history.csv": f"{SOLVE} --history",
    "plot.svg": f"{SOLVE} --plot",
    "spy.svg": "info --problem poisson2d:40 --spy",
}
each_writer = pytest.mark.parametrize("name", WRITERS)
alone_and_on_ranks = pytest.mark.parametrize("ranks", [None, 3])


def command(name):
    return [SPARGO, *WRITERS[name].split(), name, "--backend", "cpu"]


@functools.cache
def most_of(name):
    """Bytes enough that the last rank's share is the one to fail."""
    with tempfile.TemporaryDirectory() as folder:
        CPU.run(*command(name), cwd=folder)
        return Path(folder, name).stat().st_size * 9 // 10


def write_with(fault, name, ranks, folder, status):
    variables = {
        "LD_PRELOAD": BUILD / "test/libfailing_writes.so",
        "SPARGO_FAULT": fault,
        "SPARGO_FAULT_BYTES": most_of(name),
    }
    words = ["env", *(f"{key}={value}" for key, value in variables.items()), *command(name)]
    return CPU.run(*words, ranks=ranks, cwd=folder, status=status)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_refused(finished, name, cause, folder):
    assert finished.stderr.count(f"spargo: cannot write {name}: {cause}") == 1, finished.stderr
    assert not finished.stdout
    assert contents(folder) == {name: OLD}


@pytest.fixture
def folder(tmp_path, name):
    (tmp_path / name).write_bytes(OLD)
    return tmp_path


@each_writer
@alone_and_on_ranks
def test_a_limit_on_file_size(name, ranks, folder):
    finished = write_with("limit", name, ranks, folder, NO_RESOURCES)
    assert_refused(finished, name, "File too large", folder)


@each_writer
@pytest.mark.parametrize(
    ("locked", "ranks"),
    [("folder", None), pytest.param("folder", 3, marks=pytest.mark.full), ("file", 2)],
)
def test_no_permission(name, ranks, locked, folder):
    (folder if locked == "folder" else folder / name).chmod(0o555)
    finished = write_with("unprivileged", name, ranks, folder, BAD_INPUT)
    assert_refused(finished, name, "Permission denied", folder)


@each_writer
@alone_and_on_ranks
def test_a_kill_in_mid_write(name, ranks, folder):
    write_with("kill", name, ranks, folder, 128 + signal.SIGKILL if ranks else -signal.SIGKILL)
    left = contents(folder)
    assert left.pop(name) == OLD
    ((partial, written),) = left.items()
    assert Path(partial).match(".spargo-*.partial") and len(written) == most_of(name)
    CPU.run(*command(name), cwd=folder)
    assert (folder / name).stat().st_size > most_of(name)


@functools.cache
def can_mount():
    words = [*unshare("--mount"), "mount", "-t", "tmpfs", "none", tempfile.gettempdir()]
    return shutil.which("unshare") and not run(*words, status=None).returncode


ON_A_SMALL_DISK = """
    mount -t tmpfs -o "$OPTIONS" none disk && cp kept/* disk && cd disk || exit 99
    "$@"; status=$?
    cp -R . ../kept && exit $status
"""


@each_writer
@pytest.mark.parametrize(
    ("lacks", "ranks"),
    [("blocks", None), pytest.param("blocks", 3, marks=pytest.mark.full), ("inodes", 2)],
)
def test_a_full_disk(name, ranks, lacks, tmp_path):
    if not can_mount():
        pytest.skip("cannot mount a small disk in a private namespace")
    kept = tmp_path / "kept"
    kept.mkdir()
    (kept / name).write_bytes(OLD)
    (tmp_path / "disk").mkdir()
    pages = 1 + most_of(name) // resource.getpagesize()  # the old file takes one
    env = {"OPTIONS": f"nr_blocks={pages}" if lacks == "blocks" else "nr_inodes=2"}
    words = [*unshare("--mount"), "sh", "-c", ON_A_SMALL_DISK, "sh"]
    words += [*(["mpirun", "-n", ranks] if ranks else []), *command(name)]
    finished = CPU.run(*words, env=env, cwd=tmp_path, status=NO_RESOURCES)
    assert_refused(finished, name, "No space left on device", kept)


@pytest.mark.parametrize("name", ["x.mtx", "history.csv"])
def test_a_write_keeps_links_and_modes_and_spares_a_pipe(name, tmp_path):
    (tmp_path / "target").touch(0o600)
    (tmp_path / name).symlink_to("target")
    CPU.run(*command(name), cwd=tmp_path)
    written = (tmp_path / "target").stat()
    assert written.st_size > most_of(name) and written.st_mode & 0o777 == 0o600
    (tmp_path / name).unlink()
    os.mkfifo(tmp_path / name)
    assert "not a regular file" in CPU.run(*command(name), cwd=tmp_path, status=BAD_INPUT).stderr
    assert (tmp_path / name).is_fifo()


@pytest.mark.sweep(
    ranks=[1, 3], kind=["matrix", "vector"], ending=[".mtx", ".petsc", ".mtx.gz", ".petsc.gz"]
)
def test_the_library_fails_on_every_rank_and_then_writes(world, kind, ending):
    values = np.random.default_rng(1).random(3000)
    matrix = world.matrix(tridiagonal(3000) * values)
    subject = matrix if kind == "matrix" else world.vector(matrix.rows, values)
    with tempfile.TemporaryDirectory() as own:
        path = Path(world.communicator.bcast(own), "out" + ending)
        subject.write(path)
        whole, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
        for room in (0, len(whole) // 2, len(whole) - 1):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            try:
                with refused(f"cannot write {path}: File too large", Status.SYSTEM_FAILURE):
                    subject.write(path)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            world.communicator.Barrier()
            assert world.agreed(contents(path.parent)) == {path.name: whole}
        subject.write(path.with_name("next.mtx"))
        assert world.agreed(scipy.io.mminfo(path.with_name("next.mtx"))[0]) == 3000
