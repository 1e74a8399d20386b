"""Cases that solvers get wrong, as the command's user meets them."""

import json

import numpy as np
import scipy.io

from support.launch import SPARGO
from support.structures import tridiagonal


def test_case_27_info_names_the_setting_that_makes_symmetry_exact(backend, tmp_path):
    a = tridiagonal(100)
    a.setdiag(np.nextafter(-1, 0), k=1)
    scipy.io.mmwrite(tmp_path / "a.mtx", a, precision=17, symmetry="general")

    def info(*flags):
        words = [SPARGO, "info", tmp_path / "a.mtx", "--backend", backend.setting, "--json", *flags]
        return json.loads(backend.run(*words).stdout)

    found = info()
    assert found["symmetric_to_rounding"] and not found["symmetric"]
    assert "symmetric to rounding" in found["advice"] and "symmetric=average" in found["advice"]
    assert info("--set", "symmetric=average")["symmetric"]
