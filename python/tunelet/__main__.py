"""The `tunelet` command of the wheel."""

from __future__ import annotations

import os
import sys

from ._command import command
from ._errors import TuneletError


def main() -> None:
    try:
        argv = [*command(), *sys.argv[1:]]
    except TuneletError as error:
        sys.exit(f"tunelet: {error}")
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main()
