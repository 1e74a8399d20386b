"""An edit to a module's kernels stays in that module, and the lint of the layers can tell."""

import re
import sys

import pytest

from support.building import make
from support.launch import BUILD, ROOT, run

PLUGIN = BUILD / "lib/libspargo_cuda.so"


def objects_to_compile(*options):
    goals = [BUILD / "lib/libspargo.so", BUILD / "test/checking/libspargo_cuda.so"]
    goals += [PLUGIN] if PLUGIN.exists() else []
    # Dependency files name their objects as the build did, which is relative to the root.
    build, *goals = (
        path.relative_to(ROOT) if path.is_relative_to(ROOT) else path for path in (BUILD, *goals)
    )
    plan = make(ROOT, "--dry-run", f"BUILD={build}", *options, *goals).stdout
    return set(re.findall(r" -c \S+ -o \S*/objects/(\S+)", plan))


def recompiled_after_editing(source):
    assert (ROOT / source).exists()
    return objects_to_compile(f"--what-if={source}")


@pytest.fixture
def multigrid_kernels():
    """The objects that hold them."""
    if objects_to_compile():
        pytest.skip("the build is older than the sources, or Make.inc does not describe it")
    on_cpu = {f"cpu/typed/modules/amg.c.{scalar}.o" for scalar in range(4)}
    return on_cpu | ({"spgpu/modules/amg.cu.o"} if PLUGIN.exists() else set())


def test_an_edit_to_a_multigrid_kernel_recompiles_only_multigrid(multigrid_kernels):
    bodies = sorted(ROOT.glob("common/amg/*bodies.h"))
    assert bodies
    for path in bodies:
        assert recompiled_after_editing(path.relative_to(ROOT)) == multigrid_kernels


def test_new_arguments_of_a_multigrid_kernel_recompile_only_it_and_its_users(multigrid_kernels):
    recompiled = recompiled_after_editing("common/amg/kernels.h")
    users = {name for name in recompiled if name.startswith("base/")}
    assert recompiled - users == multigrid_kernels | {"test/checking/modules/amg.c.o"}
    modules = {name.split("/")[1] for name in users}
    assert "amg" in modules
    assert not modules & {"layout", "vector", "operator", "matrix", "algebra", "distribution", "io"}


def lint(root, source, line):
    (root / source).parent.mkdir(parents=True, exist_ok=True)
    (root / source).write_text(f"#include <math.h>\n{line}\n")
    return run(sys.executable, ROOT / "scripts/layers.py", root, status=None)


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("base/amg/cycle.c", "base/part/part.h"),
        ("base/amg/cycle.c", "common/amg/kernels.h"),
        ("base/algebra/local.c", "base/matrix/csr.h"),
        ("base/solver/kinds.c", "base/amg/multigrid.h"),
        ("env/backend.h", "common/kernels.h"),
        ("cpu/typed/triangles.c", "common/precond/kernels.h"),
    ],
)
def test_the_lint_allows_the_use_of_a_lower_layer(source, header, tmp_path):
    result = lint(tmp_path, source, f'#include "{header}"')
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("source", "header", "reason"),
    [
        ("base/matrix/csr.c", "base/algebra/local.h", "algebra is not below matrix"),
        ("base/precond/ilu.c", "base/amg/multigrid.h", "amg is not below precond"),
        ("base/amg/cycle.c", "common/precond/kernels.h", "precond is not below amg"),
        ("common/vector/kernels.h", "common/krylov/maps.h", "krylov is not below vector"),
        ("spgpu/modules/matrix.cu", "common/amg/kernels.h", "amg is not below matrix"),
        ("env/backend.h", "common/amg/kernels.h", "shared code may not depend on amg"),
        ("spgpu/grid.cuh", "common/amg/kernels.h", "shared code may not depend on amg"),
        ("env/context.c", "base/layout/layout.h", "env/ may include only"),
        ("base/vector/map.c", "cpu/typed.h", "base/ may include only"),
        ("base/vector/map.c", "base/vector/../amg/multigrid.h", "must start at the root"),
        ("base/stray.c", "env/context.h", "is in no module"),
        ("base/unlisted/file.c", "env/context.h", "is in no module"),
    ],
)
def test_the_lint_refuses_what_breaks_the_layers(source, header, reason, tmp_path):
    result = lint(tmp_path, source, f'#include "{header}"')
    assert result.returncode == 1
    assert result.stdout.startswith(source)
    assert reason in result.stdout
