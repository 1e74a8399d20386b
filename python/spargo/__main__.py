"""The spargo command that a wheel holds."""

import os
import sys

from ._library import PREFIX
from ._variants import command


def main() -> None:
    os.execv(command(PREFIX), ["spargo", *sys.argv[1:]])


if __name__ == "__main__":
    main()
