"""What `tunelet exec` does to a program before its first line."""

from __future__ import annotations

import contextlib
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _take_over(optuna: Any) -> None:
    from ._optuna.optimize import optimize

    optuna.Study.optimize = optimize


def install() -> None:
    from tunelet_host import hooks, ray_modules

    from . import _ray
    from ._import_hooks import after_import

    # Node has left them non-blocking, so a write into a full pipe would fail.
    for stream in (1, 2):
        with contextlib.suppress(OSError):
            os.set_blocking(stream, True)
    hooks.driver_name = _ray.look_up
    ray_modules.install()
    after_import("optuna", _take_over)
