"""The manual's examples run, and the names and links in it lead somewhere.

A page's blocks are taken in order, in one folder:
- A block whose first line is a comment with a file's name is saved as that file.
- A shell block runs if each of its lines is a command of COMMANDS.
- Other Python continues the page's script, and a Fortran program is built and run.
- A `text` block is what the block before it printed.
"""

import os
import re
import sys
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import spargo
from spargo import describe_settings
from spargo._library import API
from support.building import HAS_FORTRAN, compile_against
from support.launch import BUILD, ROOT, SPARGO, WITH_PACKAGE, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = r'(SPARGO_OPTIONS=".*" )?(spargo|mpirun|mpicc|mpifort) '
FILE_NAME = r"(?:/\*|!|#) (\w+\.(?:c|f90|py))\b"


def blocks_of(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())


def is_run(language, code):
    if language == "sh":
        return all(re.match(COMMANDS, line) for line in code.splitlines())
    if language == "python":
        return "pytest" not in code
    return language == "fortran" and code.startswith("program")


def write_inputs(folder):
    """The files that the pages speak of."""
    for name in ("pressure.mtx", "pressure.mtx.gz", "a.mtx"):
        run(SPARGO, "convert", "--backend=cpu", "--problem=diffusion3d:6", name, cwd=folder)
    scipy.io.mmwrite(folder / "pressure_b.mtx", np.ones((216, 1)))
    scipy.io.mmwrite(folder / "beam.mtx", sp.kron(scipy.io.mmread(folder / "a.mtx"), sp.eye(3)))
    scipy.io.mmwrite(folder / "nodes.mtx", np.indices((6, 6, 6)).reshape(3, -1).T * 1.0)


def follow(page, folder, on_gpu):
    env = {
        "PATH": os.pathsep.join(
            [str(BUILD / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
        ),
        "PKG_CONFIG_PATH": str(BUILD / "lib" / "pkgconfig"),
        **WITH_PACKAGE,
    }

    def runs(language, code):
        return is_run(language, code) and (on_gpu or "import cupy" not in code)

    script, printed = "", ""
    blocks = blocks_of(page)
    for (language, code), after in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if language == "text":
            assert printed.endswith(code)
        elif name := re.match(FILE_NAME, code):
            (folder / name[1]).write_text(code)
        elif not runs(language, code):
            continue
        elif language == "sh":
            printed = run("sh", "-ec", code, cwd=folder, env=env, timeout=120).stdout
        elif language == "python":
            script += code
            if after[0] == "python" and runs(*after) and not re.match(FILE_NAME, after[1]):
                continue  # the next block's run includes this one
            printed = run(sys.executable, "-c", script, cwd=folder, env=env, timeout=120).stdout
        else:
            (folder / "example.f90").write_text(code)
            printed = run(compile_against("mpifort", folder / "example.f90"), ranks=2).stdout


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(is_run(*block) for block in blocks_of(page))],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page, tmp_path):
    if "```fortran" in page.read_text() and not HAS_FORTRAN:
        pytest.skip("the Fortran module was not built")
    if page.stem not in ("README", "tutorial"):  # a new user has no files yet
        write_inputs(tmp_path)
    follow(page, tmp_path, on_gpu=False)


@pytest.mark.gpu
def test_the_python_examples_run_on_a_gpu(tmp_path):
    pytest.importorskip("cupy")
    pytest.importorskip("torch")
    follow(ROOT / "docs" / "python.md", tmp_path, on_gpu=True)


def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []


def test_pythons_names_exist():
    wrong = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for name in re.findall(
            r"(?<![\w/])spargo\.(?!(?:h|f90|mod|pc)\b)([\w.]*\w)", page.read_text()
        ):
            try:
                attrgetter(name)(spargo)
            except AttributeError:
                wrong.append((page.name, name))
    assert wrong == []


def test_calls_and_settings_exist():
    sources = [
        *ROOT.glob("include/**/*.h"),
        ROOT / "fortran" / "module.f90",
        ROOT / "env/backend.h",
        *ROOT.glob("adapters/petsc/*.c"),  # for its options
    ]
    names = {*re.findall(r"spargo_\w+", "".join(path.read_text() for path in sources))}
    assert names >= set(API.functions)
    choices = {setting.key: setting.choices.split("|") for setting in describe_settings()}
    wrong = []
    for page in PAGES:
        text = page.read_text()
        # A name that ends in an underscore stands for a family.
        called = re.findall(r"\bspargo_\w*[a-z]\b", text)
        wrong += [(page.name, name) for name in called if name not in names]
        text = re.sub(r"(?s)```python.*?```", "", text)
        for key, word in re.findall(r"(?<![\w.-])([a-z_.]+)=([a-z]\w*)", text):
            if key in choices and word not in choices[key]:
                wrong.append((page.name, f"{key}={word}"))
        dotted = re.findall(r"`((?:precond|method)\.\w+)", text)
        leaves = {f"precond.{key.rpartition('.')[2]}" for key in choices}
        wrong += [(page.name, key) for key in dotted if key not in choices.keys() | leaves]
    assert wrong == []
