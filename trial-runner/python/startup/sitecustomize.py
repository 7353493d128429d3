"""Gets Tunelet into a script that does not import it. Python runs this file by itself when its folder is on PYTHONPATH.

TUNELET_STARTUP names a module, whose `install` is then called.
"""

import importlib
import os
import sys


def _start() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    # First, since the hooks must be those of this Tunelet and not of one that pip has installed.
    sys.path[:] = [os.path.dirname(folder) if os.path.abspath(entry) == folder else entry for entry in sys.path]
    if name := os.environ.get("TUNELET_STARTUP"):
        importlib.import_module(name).install()
    # This file hides the one that the system or the user may have.
    own = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


_start()
