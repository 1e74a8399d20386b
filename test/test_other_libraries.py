"""Spargo in a program that has its own MPI, BLAS and signal handlers."""

import json
import re

import pytest

from support.launch import BUILD, SPARGO, preloading
from support.partitions import needs_metis


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_program_on_another_mpi_is_refused_with_both_names(backend, ranks):
    program = BUILD / "test/halo_transport", f"backend={backend.setting}"
    result = backend.run(*preloading("other_mpi"), *program, ranks=ranks, status=3)
    refusal = r'built with "Open MPI v\d.*", but the program runs on "Other MPI 7.0"'
    assert len(re.findall(refusal, result.stdout)) == ranks


@pytest.mark.parametrize("ranks", [1, 2])
def test_multigrid_beside_a_lapack_with_64_bit_integers(backend, ranks):
    solve = "solve", "--problem=poisson2d:30", "--precond=amg", "--backend", backend.setting
    result = backend.run(*preloading("wide_blas"), SPARGO, *solve, "--json", ranks=ranks)
    assert json.loads(result.stdout)["converged"]


def test_dense_blas_through_a_cblas_with_64_bit_integers(backend):
    program = BUILD / "test/layer_blas", f"backend={backend.setting}"
    assert backend.run(*preloading("wide_blas"), *program).stdout == "passed\n"


@needs_metis
def test_metis_leaves_signals_and_random_numbers_to_the_program(backend):
    result = backend.run(BUILD / "test/beside_metis", f"backend={backend.setting}", ranks=2)
    assert result.stdout == "passed\n" * 2
