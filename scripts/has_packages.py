"""Exits with 0 if every argument, NAME or NAME==VERSION or NAME>=VERSION, is installed."""

import re
import sys
from importlib.metadata import PackageNotFoundError, version


def numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def is_installed(requirement: str) -> bool:
    name, _, wanted = re.sub("[=>]=", " ", requirement).partition(" ")
    try:
        found = version(name)
    except PackageNotFoundError:
        return False
    return found == wanted if "==" in requirement else numbers(found) >= numbers(wanted)


if __name__ == "__main__":
    sys.exit(not all(map(is_installed, sys.argv[1:])))
