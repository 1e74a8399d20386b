"""Checks that each #include of the library respects the layers of docs/architecture.md.

Takes the root of the sources, by default the current folder. Prints each fault, and exits with 1
if there is any.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom. A module may use those of earlier groups, and none of its own group.
MODULES = (
    ("layout",),
    ("vector",),
    ("dense",),
    ("operator",),
    ("matrix",),
    ("algebra",),
    ("distribution",),
    ("io",),
    ("part",),
    ("precond", "krylov", "amg", "direct"),
    ("composite",),
    ("solver",),
    ("eigen",),
)
HEIGHTS = {module: height for height, group in enumerate(MODULES) for module in group}

# What a folder may include, beside its own files and the public headers.
FOLDERS = {
    "common": (),
    "env": ("common/",),
    "base": ("common/", "env/"),
    "cpu": ("common/", "env/backend.h", "env/free_memory.h", "env/threads.h"),
    "mumps": ("common/", "base/direct/calls.h"),
    "spgpu": ("common/",),
    "cuda": ("common/", "spgpu/", "env/backend.h"),
}
PUBLIC = ("spargo/", "spargo.h")
INCLUDE = re.compile(r'\s*#\s*(?:include|define MODULE_BODIES)\s*(["<])([^">]+)')


def module_of(path: str) -> str | None:
    if path.startswith("mumps/"):
        return "direct"
    found = re.match(r"(?:base|common)/([^/]+)/", path) or re.search(r"/modules/(\w+)\.", path)
    return found[1] if found else None


def objection(source: str, header: str) -> str | None:
    """Why the source may not include the header, if it may not."""
    folder = source.split("/")[0]
    if {".", ".."} & set(header.split("/")):
        return "paths must start at the root"
    allowed = (f"{folder}/", *FOLDERS[folder], *PUBLIC)
    if not header.startswith(allowed):
        return f"{folder}/ may include only {', '.join(allowed)}"
    user, used = module_of(source), module_of(header)
    if used is None or used == user:
        return None
    if user is None:
        is_native_kernel = folder in ("cpu", "spgpu") and source.endswith((".c", ".cu"))
        return None if is_native_kernel else f"shared code may not depend on {used}"
    if used not in HEIGHTS or HEIGHTS[used] >= HEIGHTS[user]:
        return f"{used} is not below {user}"
    return None


def faults_of(root: Path, source: str) -> Iterator[str]:
    module = module_of(source)
    if module not in HEIGHTS and (module or source.startswith("base/")):
        yield f"{source}: is in no module that scripts/layers.py lists"
        return
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        if not (found := INCLUDE.match(line)):
            continue
        delimiter, header = found.groups()
        is_ours = delimiter == '"' or (root / header).is_file()
        if is_ours and (reason := objection(source, header)):
            yield f"{source}:{number}: includes {header}, but {reason}"


def main(root: Path) -> int:
    sources = sorted(
        path.relative_to(root).as_posix()
        for folder in FOLDERS
        for path in (root / folder).rglob("*")
        if path.suffix in (".c", ".h", ".cu", ".cuh")
    )
    faults = [fault for source in sources for fault in faults_of(root, source)]
    if not sources:
        faults.append(f"{root}: holds no sources")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
