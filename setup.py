"""Builds a wheel that holds the library, its plugin and modules, its headers and the command.

SPARGO_CONFIGURE gives options to ./configure.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

(VERSION,) = re.findall(r'SPARGO_VERSION "(.*)"', Path("include/spargo/types.h").read_text())


class BuildWithLibrary(build_py):  # type: ignore[misc]
    def run(self) -> None:
        if options := os.environ.get("SPARGO_CONFIGURE"):
            self.spawn(["./configure", *shlex.split(options)])
        prefix = Path(self.build_lib, "spargo", "prefix").resolve()
        shutil.rmtree(prefix, ignore_errors=True)
        self.spawn(["make", "install", "FC=", "DESTDIR=", f"PREFIX={prefix}"])
        # A wheel holds no links, so the library keeps one name: that which programs ask for.
        library = prefix / "lib" / "libspargo.so"
        library.resolve().replace(library.with_name(os.readlink(library)))
        library.unlink()
        for folder in ("cmake", "pkgconfig"):
            shutil.rmtree(prefix / "lib" / folder)
        super().run()  # last, so that its many lines do not bury what Make finds missing


class BinaryDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):  # type: ignore[misc]
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=VERSION,
    distclass=BinaryDistribution,
    cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": WheelForAnyPython},
    options={"build": {"build_base": "build/python"}},
)
