"""A program whose locale has a decimal comma gives and gets numbers with a point."""

import contextlib
import locale
import os
import re
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.io

from spargo._handles import Matrix
from spargo._library import call
from support.launch import run
from support.structures import tridiagonal
from support.world import refused


@contextlib.contextmanager
def decimal_comma():
    """Builds the locale, since few machines have one installed. Gives a folder."""
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, LOCPATH=name):
        folder = Path(name)
        (folder / "letters").write_text("CHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n")
        (folder / "numbers").write_text('LC_NUMERIC\ndecimal_point ","\nEND LC_NUMERIC\n')
        # It exits 1 for the categories that are left out.
        run("localedef", "-c", "-f", "./letters", "-i", "./numbers", "./comma", cwd=name, status=1)
        locale.setlocale(locale.LC_NUMERIC, "comma")
        try:
            yield folder
            assert locale.str(1.5) == "1,5"
        finally:
            locale.setlocale(locale.LC_NUMERIC, "C")


@pytest.mark.sweep()
def test_settings_read_back_as_they_are_given(world):
    with decimal_comma():
        context = world.new_context("rtol=0.25")
        assert context.settings.text("rtol") == "0.25"
        context.configure(f"atol={context.settings.text('rtol')}")
        assert context.settings["atol"] == 0.25
        with refused("rtol cannot be '0,5'"):
            context.configure("rtol=0,5")


@pytest.mark.sweep()
def test_messages_and_reports_have_a_point(world):
    a = tridiagonal(50)
    with decimal_comma():
        assert re.search(r"\d\.\d\d bytes an entry", world.matrix(a).report["format_reason"])
        with refused(r"is 2\.5, which is above method.highest, 1\.5"):
            world.solve(a, np.ones(50), "method=chebyshev method.lowest=2.5 method.highest=1.5")


@pytest.mark.sweep()
def test_files_are_written_and_read_with_a_point(world):
    a = tridiagonal(5) / 3
    with decimal_comma() as folder:
        path = folder / "a.mtx"
        call("matrix_write", world.matrix(a), str(path))
        assert np.array_equal(scipy.io.mmread(path).toarray(), a.toarray())
        # This lies so near halfway between two doubles that the reader needs strtod.
        path.write_text(f"%%MatrixMarket matrix array real general\n1 1\n9007199254740993.{1:020}")
        assert world.gather_matrix(Matrix.read(world.context, path))[0, 0] == 2**53 + 2
