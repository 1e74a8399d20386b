"""The Fortran binding. The programs in test/programs/fortran_*.f90 check their own values."""

import re
import shlex
import shutil
import sys

import pytest

from support.launch import BUILD, ROOT, run

SOURCE = BUILD / "fortran" / "spargo.f90"
SAMPLE = BUILD / "samples" / "pde3d_fortran"

# Built programs may have been carried to a machine with no compiler and no Make.inc.
CONFIGURATION = "".join(path.read_text() for path in ROOT.glob("Make.inc"))
COMPILER = shlex.split("".join(re.findall(r"(?m)^FC =(.*)", CONFIGURATION)))

pytestmark = pytest.mark.skipif(
    not COMPILER and not SAMPLE.exists(), reason="configure found no Fortran compiler"
)
compiles = pytest.mark.skipif(
    not (COMPILER and shutil.which(COMPILER[0]))
    or run(*COMPILER, "--version", status=None).returncode != 0,
    reason="there is no Fortran compiler here",
)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("program", ["indices", "values", "objects", "traps"])
def test_program(backend, program, ranks):
    path = BUILD / "test" / f"fortran_{program}"
    output = backend.run(path, f"backend={backend.setting}", ranks=ranks).stdout
    assert re.fullmatch(r"[1-9]\d* checks passed\n", output)


def test_failure_with_no_status_stops_the_program():
    result = run(BUILD / "test" / "fortran_objects", "backend=cpu", "fail", ranks=3, status=1)
    assert re.search(r"spargo_context_configure failed: .*no_such_key", result.stderr)
    assert "passed" not in result.stdout


@pytest.mark.parametrize("ranks", [1, 3])
def test_sample_agrees_with_c(backend, ranks):
    lines = [
        backend.run(BUILD / "samples" / name, 12, f"backend={backend.setting}", ranks=ranks).stdout
        for name in ("pde3d", "pde3d_fortran")
    ]
    (steps, error), (our_steps, our_error) = (
        re.fullmatch(r"(\d+) iterations, largest error (\S+)\n", line).groups() for line in lines
    )
    assert our_steps == steps
    assert float(our_error) == pytest.approx(float(error), rel=0.01, abs=0)
    assert float(our_error) < 1e-9


def bound_names(include, folder):
    """The names that the module makes public, and the generator's complaints."""
    generator, output = ROOT / "fortran" / "generate.py", folder / "spargo.f90"
    errors = run(sys.executable, "-B", generator, output, include).stderr
    return set(re.findall(r"(?m)^ *public :: (spargo_\w+)$", output.read_text())), errors


def test_every_exported_call_is_bound(tmp_path):
    symbols = run("nm", "--dynamic", "--defined-only", BUILD / "lib" / "libspargo.so").stdout
    exported = set(re.findall(r" T (spargo_\w+)", symbols))
    assert "spargo_solver_solve" in exported
    names, errors = bound_names(ROOT / "include", tmp_path)
    assert exported - names == set(), errors


def test_a_new_call_is_bound_unless_its_array_may_hold_indices(tmp_path):
    shutil.copytree(ROOT / "include", tmp_path / "include")
    (tmp_path / "include" / "spargo" / "new.h").write_text(
        "SPARGO_API spargo_status spargo_vector_plain(spargo_vector *x, double value);\n"
        "SPARGO_API spargo_status spargo_vector_listed(spargo_vector *x, spargo_array list);\n"
    )
    names, errors = bound_names(tmp_path / "include", tmp_path)
    assert "spargo_vector_plain" in names
    assert "spargo_vector_listed" not in names
    assert "spargo_vector_listed is left out" in errors


@compiles
def test_source_stands_alone(tmp_path):
    """With no flags, and no module of ours or MPI's."""
    (tmp_path / "main.f90").write_text(
        "use spargo\ntype(spargo_context) :: context\ncharacter(:), allocatable :: text\n"
        'call spargo_context_create_serial("backend=cpu", context)\n'
        'call spargo_report_get_text(spargo_context_report(context), "backend", text)\n'
        'print "(a)", text\nend\n'
    )
    library = BUILD / "lib"
    link = f"-L{library}", "-lspargo", f"-Wl,-rpath,{library}"
    run(*COMPILER, SOURCE, "main.f90", *link, "-o", "main", cwd=tmp_path)
    assert run(tmp_path / "main").stdout == "cpu\n"
    assert not re.search(r"(?m)^ *use (?!, intrinsic)", SOURCE.read_text())


@compiles
@pytest.mark.parametrize(
    "call",
    [
        "spargo_vector_wrap(layout, {}, 1, 0, x)",
        "spargo_vector_wrap(layout, spargo_host_array({}), 1, 0, x)",
        "spargo_halo_begin(halo, SPARGO_HALO_FORWARD, kept, {})",
    ],
)
def test_a_kept_array_cannot_be_a_copy(tmp_path, call):
    def is_accepted(array):
        (tmp_path / "main.f90").write_text(
            "use spargo\ntype pair\nreal :: a, b\nend type\ntype(pair), target :: pairs(4)\n"
            "real, target :: kept(4)\nreal :: plain(4)\ntype(spargo_layout) :: layout\n"
            "type(spargo_vector) :: x\ntype(spargo_halo) :: halo\n"
            f"call {call.format(array)}\nend\n"
        )
        command = *COMPILER, f"-I{SOURCE.parent}", "-c", "main.f90"
        return run(*command, cwd=tmp_path, status=None).returncode == 0

    arrays = ["kept(2:)", "kept(::2)", "2 * kept", "pairs%a", "plain"]
    assert [array for array in arrays if is_accepted(array)] == ["kept(2:)"]
