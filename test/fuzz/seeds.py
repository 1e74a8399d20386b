"""Writes each fuzzer's first inputs, and words for it to insert. Usage: seeds.py FOLDER COMMAND"""

import gzip
import io
import itertools
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

from support.file_forms import (
    amgx_text,
    boeing_text,
    hypre_texts,
    petsc_bytes,
    supplement_text,
    triplet_lines,
)

NUMBERS = ("0", "1", "2", "8", "64", "1000", "1e-300", "1e9", "1e18", "1e300", "nan")
LIMITS = ("-1", "2147483647", "2147483648", "4611686018427387904", "9223372036854775807", "1e39")


def market_bytes(matrix, **options):
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, matrix, **options)
    return buffer.getvalue()


def files():
    a = sp.csr_array([[2, -1, 0, 0], [0, 2.5, 0, 1e-9], [0, 0, 0, 0], [7, 0, -1, 3]])
    b, lower = np.arange(8.0).reshape(4, 2), sp.tril(a, -1)
    for kind, whole in {
        "general": a * (1 + 2j),
        "symmetric": a + a.T,
        "skew-symmetric": a - a.T,
        "hermitian": 1j * (a - a.T),
    }.items():
        yield from (market_bytes(form, symmetry=kind) for form in (whole, whole.toarray()))
    yield from (market_bytes(a, field=field) for field in ("real", "pattern"))
    yield b"%%MatrixMarket vector coordinate integer general\r\n4 2\r\n1 5\r\n3.0 -2 % a note"
    yield b"# plain\n1 2 3\n1.5D+02 .5 inf\n0.15-119 nan 1e1\n4\t5\t6\n"
    yield b'Title\n"x";"y";\n1,5;"1.234,5";\n;;\n2;-3e-1;\n0;1;\n4;5; # a note\n'
    yield b"(1+2j),-3.5e1-4i,5,6\n"
    yield b"T\n3 1 1 1\nRUA 2 2 2\n(3I2) (2I2) (1P,2F6.2)\n 1 2 3\n 1 2\n  1500  2.50\n"
    for stored, code, rhs in [
        (a, "RUA", b),
        (a, "PRA", a[:, :2]),
        (lower, "RZA", None),
        (1j * lower, "CHA", 1j * b),
    ]:
        yield boeing_text(stored, code, rhs).encode()
    yield from (supplement_text(rhs).encode() for rhs in (b, a[:, :2]))
    for integer, real in itertools.product((">i4", ">i8"), (">f4", ">f8")):
        vector = petsc_bytes(b[:, 0].copy(), integer, real)
        yield from (petsc_bytes(a, integer, real) + vector, petsc_bytes(b, integer, real), vector)
    yield petsc_bytes(1j * a)
    yield from (text.encode() for text in dumps(a, b[:, 0].copy()))


def dumps(a, b):
    """Form feeds divide hypre's files."""
    for item, bounds, base in itertools.product((a, 1j * a, b), ([0, 4], [0, 1, 1, 4]), (0, 1)):
        yield "\f".join(hypre_texts(item, bounds, base))
    yield amgx_text(a, "2 2 diagonal sorted rhs solution", b, b, block=2)
    yield amgx_text(1j * a, "base0 rhs", 1j * b, lengths=False)
    yield amgx_text(a + a.T, "diagonal", symmetry="symmetric")
    for head, base in itertools.product(("i j v", f"4 4 {a.nnz}", "4 4", "4"), (0, 1)):
        text = "\n".join([head, *triplet_lines(a, base)])
        yield from (text, text.replace(" ", ","), text.replace(" ", ";").replace(".", ","))
    yield "\n".join(triplet_lines(1j * a, form="{:e} {:e} {}"))
    yield from ("4\n1\n2\n3\n4.5\n", "4 2\n1 2\n3 4\n5 6\n7 8\n")


def settings(manual):
    """Each choice of each key, and numbers at the ends of the ranges."""
    rows = re.findall(r"^  ([a-z_.]+)=(\S+).*(?:\n {20,}(\S+))?", manual, re.MULTILINE)
    for key, initial, choices in rows:
        for value in choices.split("|") if choices else (initial, *NUMBERS):
            yield f" {key}={value} "


def arguments(manual):
    for verb, flags in re.findall(r"Flags of (\w+).*\n((?:  .*\n)+)", manual):
        start = {"every": "info\na", "devices": "devices", "convert": "convert\na\nb"}
        for flag in re.findall(r"^  (--\S+)", flags, re.MULTILINE):
            yield from (start.get(verb, f"{verb}\na") + f"\n{flag}{end}" for end in ("", "\n2"))


def main(folder, command):
    manual = subprocess.check_output([command, "--help"], text=True)
    pairs, rng = list(settings(manual)), random.Random(1)
    solvers = [[pair for pair in pairs if f" {key}=" in pair] for key in ("method", "precond")]
    mixtures = ("".join([*map(rng.choice, solvers), *rng.sample(pairs, 2)]) for _ in range(3000))
    inputs = {
        "files": [
            bytes([choice]) + form
            for data in files()
            for choice, form in ((0, data), (1, data), (4, data), (2, gzip.compress(data, mtime=0)))
        ],
        "settings": [text.encode() for text in (*pairs, *mixtures)],
        "arguments": [text.encode() for text in arguments(manual)],
    }
    words = {
        "files": [f" {number} " for number in (*NUMBERS, *LIMITS)],
        "settings": pairs,
        "arguments": [*re.findall(r"--[a-z-]+", manual), *pairs, *LIMITS],
    }
    for name, seeds in inputs.items():
        assert seeds and words[name], name
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        Path(folder, f"{name}.words").write_text("".join(f'"{word}"\n' for word in words[name]))
        for number, seed in enumerate(seeds):
            Path(folder, name, f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
