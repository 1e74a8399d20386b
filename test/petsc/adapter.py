"""For `make test-petsc`: PETSc's own tutorials, unchanged, and a program whose systems change."""

import functools
import os
import re
from pathlib import Path

import pytest

from support.launch import BUILD, CHECKING, CPU, ROOT, run

ADAPTER = os.environ.get("SPARGO_ADAPTER", BUILD / "lib/libspargo_petsc.so")
LOAD = ("-dll_append", ADAPTER, "-fp_trap")
WAYS = ("ksp", "pc")
CASES = (
    "changes",
    "turned",
    "nested",
    "switched",
    "two_matrices",
    "singular",
    "transposed",
    "limits",
)
TUTORIALS = {
    "ex2": "-m 320 -n 320",
    "ex45": "-da_grid_x 48 -da_grid_y 48 -da_grid_z 48",
    "ex34": "-da_grid_x 32 -da_grid_y 32 -da_grid_z 32",
    "ex56": "-ne 19",
}


def petsc_says(*question):
    chosen = Path(
        os.environ.get("PETSC_DIR", ""), os.environ.get("PETSC_ARCH", ""), "lib/pkgconfig"
    )
    path = os.pathsep.join([str(chosen), os.environ.get("PKG_CONFIG_PATH", "")])
    return run("pkg-config", *question, "PETSc", env={"PKG_CONFIG_PATH": path}).stdout.split()


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    # conda-forge's PETSc has no tutorials, so it gets those of Debian's.
    prefixes = [*petsc_says("--variable=prefix"), "/usr/lib/petsc"]
    folders = [Path(prefix, "share/petsc/examples/src/ksp/ksp/tutorials") for prefix in prefixes]
    tutorials = next(filter(Path.exists, folders), folders[0])

    @functools.cache
    def compiled(name):
        source = (ROOT / "test/petsc" if name == "cases" else tutorials) / f"{name}.c"
        output = tmp_path_factory.mktemp("petsc") / name
        run("mpicc", "-O1", source, "-o", output, *petsc_says("--cflags", "--libs"), "-lm")
        return output

    return compiled


def launch(path, options, ranks=1, backend=CPU, **more):
    env = {"SPARGO_OPTIONS": f"backend={backend.setting} threads=1"}
    return backend.run(path, *LOAD, *options.split(), ranks=ranks, env=env, timeout=120, **more)


def iterations(path, options, ranks):
    usual = "-ksp_rtol 1e-8 -ksp_norm_type unpreconditioned -ksp_converged_reason"
    output = launch(path, f"{usual} {options}", ranks).stdout
    return int(re.search(r"converged due to CONVERGED_RTOL iterations (\d+)", output)[1])


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", TUTORIALS)
def test_tutorials_take_at_most_two_iterations_more_than_with_gamg(program, name, ranks):
    if name == "ex56" and ranks == 2:
        ranks = 8  # it needs a cube of ranks
    ways = ("-pc_type gamg", "-pc_type spargo", "-ksp_type spargo")
    amg = f"{TUTORIALS[name]} -spargo_settings precond=amg"
    gamg, *ours = (iterations(program(name), f"{amg} {way}", ranks) for way in ways)
    assert max(ours) <= gamg + 2


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("ranks", "backend"), [(1, CPU), (3, CHECKING)], ids=["cpu", "checking"])
@pytest.mark.parametrize("case", CASES)
def test_x_stays_right(program, case, ranks, backend, way):
    options = f"-case {case} -flow_{way}_type spargo -flow_spargo_settings precond=amg"
    assert launch(program("cases"), options, ranks, backend).stdout == "passed\n"


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("storage", ["baij", "sbaij", "dense"])
def test_other_matrix_types(program, storage, ranks):
    options = f"-case changes -flow_ksp_type spargo -mat_type {storage}"
    assert launch(program("cases"), options, ranks).stdout == "passed\n"


def test_settings_follow_the_prefix_and_show_in_the_view(program):
    settings = "-flow_spargo_settings precond=amg,precond.smoother=sgs -spargo_settings nonsense"
    options = f"-case changes -flow_ksp_type spargo -flow_ksp_view {settings}"
    output = launch(program("cases"), options).stdout
    assert "precond.smoother=sgs, on 900 rows" in output
    # The fourth solve keeps its preconditioner, and the fifth has a new pattern.
    assert re.findall(r"setups: (\d+)", output) == list("123312")


def test_it_serves_under_a_field_split(program):
    options = "-case changes -flow_pc_type fieldsplit -flow_fieldsplit_pc_type spargo"
    output = launch(program("cases"), f"{options} -flow_ksp_view", ranks=2).stdout
    assert "precond=amg, on 450 rows" in output and output.endswith("passed\n")


@pytest.mark.parametrize(("named", "kind"), [("gamg", "amg"), ("lu", "direct")])
def test_it_takes_the_place_of_a_named_preconditioner(program, named, kind):
    options = f"-case changes -flow_pc_type {named} -flow_ksp_view"
    output = launch(program("cases"), f"{options} -spargo_replace gamg,lu").stdout
    assert f"precond={kind}, on 900 rows" in output and output.endswith("passed\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-flow_spargo_settings precond=ilux", "Spargo: .*ilux"),
        ("-spargo_replace gmag", "gmag, which is no preconditioner"),
        ("-flow_ksp_monitor_true_residual", "no x until its solve ends"),
    ],
)
def test_what_it_cannot_do_is_a_petsc_error(program, options, message):
    result = launch(program("cases"), f"-case limits -flow_ksp_type spargo {options}", status=None)
    assert result.returncode and re.search(message, result.stderr + result.stdout)
