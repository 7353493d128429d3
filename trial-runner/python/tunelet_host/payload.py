"""`tunelet_host.payload:trainable` is the trainable that a driver program has pickled into the shared folder.

The payload brings the `tunelet` package that wrote it, so a later release of the host still opens it.
"""

from __future__ import annotations

import importlib
import json
import os
import sys

from .errors import InvalidTrainable

_FOLDER = os.path.join(os.environ["TUNELET_SHARED_DIR"], "driver")

with open(os.path.join(_FOLDER, "header.json"), encoding="utf-8") as _file:
    _header = json.load(_file)

_VERSION = "{}.{}".format(*sys.version_info)
if _header["python"] != _VERSION:
    raise InvalidTrainable(
        f"the program ran on Python {_header['python']}, and this trial on Python {_VERSION} ({sys.executable}). "
        "Pickled code loads only on the same version: change the image or the program's Python"
    )

sys.path[:0] = [os.path.join(_FOLDER, "code"), *_header["paths"]]
sys.argv[:] = _header["argv"]
trainable = importlib.import_module("tunelet._in_trial").load(_FOLDER, _header)
