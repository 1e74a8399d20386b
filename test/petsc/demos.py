"""For `make test-dolfinx`: DOLFINx's own demos, unchanged, with and without the adapter."""

import os
import re
from pathlib import Path

import pytest

from support.launch import BUILD, run

LOAD = f"-dll_append {BUILD / 'lib/libspargo_petsc.so'}"


def demo(name, folder, ranks, options):
    prefix = Path(os.environ["CONDA_PREFIX"])
    (source,) = prefix.glob(f"etc/conda/test-files/fenics-dolfinx/*/python/demo/demo_{name}.py")
    env = {
        "PETSC_OPTIONS": options,
        "SPARGO_OPTIONS": "backend=cpu threads=1",
        "XDG_CACHE_HOME": str(folder.parent),  # for the compiled forms
        "PYTHONPATH": "",
    }
    return run(prefix / "bin/python", source, ranks=ranks, cwd=folder, env=env, timeout=600).stdout


def numbers_after(label, output):
    return [float(number) for number in re.findall(rf"{label} +([-+.\de]+)", output)]


@pytest.mark.parametrize("ranks", [1, 2])
def test_elasticity_takes_no_more_iterations_than_with_gamg(tmp_path, ranks):
    theirs = demo("elasticity", tmp_path, ranks, "")
    ours = demo("elasticity", tmp_path, ranks, f"{LOAD} -spargo_replace gamg")
    assert "precond=amg" in ours and "type: gamg" in theirs
    iterations = [max(numbers_after("Iteration:", output)) for output in (ours, theirs)]
    print(f"iterations: {iterations}")
    assert iterations[0] <= iterations[1]
    (norm,), (reference,) = (numbers_after("vector norm:", output) for output in (ours, theirs))
    assert norm == pytest.approx(reference, rel=1e-6)


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_biharmonic_demo_has_the_same_error_with_the_direct_solver(tmp_path, ranks):
    theirs = demo("biharmonic", tmp_path, ranks, "")
    ours = demo(
        "biharmonic", tmp_path, ranks, f"{LOAD} -spargo_replace lu -demo_biharmonic_ksp_view"
    )
    assert "precond=direct" in ours
    error, reference = (numbers_after(r"L\^2\^2:", output)[0] for output in (ours, theirs))
    assert error == pytest.approx(reference, rel=1e-3)
