"""The spargo command that a wheel holds."""

import os
import sys

from ._library import PREFIX


def main() -> None:
    os.execv(PREFIX / "bin" / "spargo", ["spargo", *sys.argv[1:]])


if __name__ == "__main__":
    main()
