"""Writes, runs and reads an OpenFOAM case."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support.launch import BUILD, CPU, run

SOLVE = (
    r"(\w+):  Solving for (\S+), Initial residual = (\S+), Final residual = (\S+), No Iter\w+ (\d+)"
)


@dataclass(frozen=True)
class Solve:
    solver: str
    field: str
    initial: float
    final: float
    iterations: int


def solves_in(log, field=None):
    found = [Solve(a, b, float(c), float(d), int(e)) for a, b, c, d, e in re.findall(SOLVE, log)]
    return [solve for solve in found if field in (None, solve.field)]


class Case:
    def __init__(self, folder, program):
        self.folder, self.program = folder, program

    @classmethod
    def from_tutorial(cls, folder, program, name):
        tutorials = Path(os.environ["WM_PROJECT_DIR"], "tutorials/incompressible")
        shutil.copytree(tutorials / program / name, folder)
        return cls(folder, program)

    def write(self, name, text, kind="dictionary"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        header = f"FoamFile {{ version 2.0; format ascii; class {kind}; object {path.name}; }}"
        path.write_text(f"{header}\n{text}\n")

    def amend(self, name, text):
        """A later entry overrides an earlier one, and subdictionaries merge."""
        with (self.folder / name).open("a") as file:
            file.write(f"\n{text}\n")

    def solve_with(self, controls, fields):
        self.amend("system/fvSolution", f"solvers {{ {fields} {{ {controls} }} }}")

    def run(self, ranks=1, cut="x", backend=CPU, env=None, status=0):
        """Returns the log. With no axis to cut, constant/owners gives each cell's rank."""
        adapter = BUILD / "lib/libspargo_openfoam.so"
        self.amend("system/controlDict", f'libs ("{adapter}"); writePrecision 15;')
        run("blockMesh", cwd=self.folder)
        if ranks > 1:
            parts = " ".join(str(ranks if axis == cut else 1) for axis in "xyz")
            method = "simple" if cut else "manual"
            how = f'method {method}; coeffs {{ n ({parts}); dataFile "owners"; }}'
            text = f"numberOfSubdomains {ranks}; {how}"
            self.write("system/decomposeParDict", text)
            run("decomposePar", cwd=self.folder)
        usual = {"SPARGO_OPTIONS": f"backend={backend.setting} threads=1", "FOAM_SETNAN": "true"}
        result = backend.run(
            self.program,
            *(["-parallel"] if ranks > 1 else []),
            ranks=ranks if ranks > 1 else None,
            cwd=self.folder,
            env={"PWD": str(self.folder)} | usual | (env or {}),
            timeout=1800,
            status=status,
        )
        assert "trapFpe: Floating point exception trapping enabled" in result.stdout
        return result.stdout + result.stderr

    def field(self, name):
        """The cells' values at the last time that was written, rank after rank."""
        pieces = []
        for part in sorted(self.folder.glob("processor*")) or [self.folder]:
            last = max(part.glob("[0-9]*"), key=lambda time: float(time.name))
            assert float(last.name) > 0
            cells = r"(?s)internalField\s+nonuniform\s+\S+\s+\d+(.*?);"
            numbers = re.search(cells, (last / name).read_text())[1]
            pieces.append(np.array(re.sub("[()]", " ", numbers).split(), float))
        return np.concatenate(pieces)
