"""Runs Make and compilers as a user would, outside the build that runs the tests."""

import re
import shlex

from support.launch import BUILD, ROOT, run

HAS_FORTRAN = (BUILD / "lib" / "libspargo_fortran.a").exists()
NO_OUTER_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": "0"}
(VERSION,) = re.findall(r'SPARGO_VERSION "(.*)"', (ROOT / "include/spargo/types.h").read_text())


def make(folder, *arguments, **options):
    return run("make", *arguments, cwd=folder, env=NO_OUTER_MAKE, **options)


def compile_against(compiler, source, prefix=BUILD):
    """With the flags of pkg-config. Returns the program, which lies beside the source."""
    package = "spargo-fortran" if source.suffix == ".f90" else "spargo"
    env = {"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, env=env).stdout)
    run(compiler, source, "-o", source.with_suffix(""), *flags, "-lm", cwd=source.parent)
    return source.with_suffix("")
