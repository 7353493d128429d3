"""Tunelet from Python: `tune` a function, `open` an experiment, and `report` from a script."""

from __future__ import annotations

import importlib
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._domains import choice, grid, integer, loguniform, uniform
    from ._errors import TuneletError
    from ._experiment import Experiment, Trial, open
    from ._reporting import checkpoint, report
    from ._tune import tune

__all__ = [
    "Experiment",
    "Trial",
    "TuneletError",
    "checkpoint",
    "choice",
    "grid",
    "integer",
    "loguniform",
    "open",
    "report",
    "tune",
    "uniform",
]

# Each trial imports this package, so a name is loaded only when it is used.
_FILES = {
    **dict.fromkeys(("Experiment", "Trial", "open"), "_experiment"),
    **dict.fromkeys(("checkpoint", "report"), "_reporting"),
    **dict.fromkeys(("choice", "grid", "integer", "loguniform", "uniform"), "_domains"),
    "TuneletError": "_errors",
    "tune": "_tune",
}


def __getattr__(name: str) -> Any:
    if name not in _FILES:
        raise AttributeError(f"module 'tunelet' has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_FILES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


# A script that imports this reports exactly, so the runner reads no metrics from its other output.
if "TUNELET_CONTROL_DIR" in os.environ and "TUNELET_FRAMEWORK" not in os.environ:
    os.write(1, b"\ntunelet:exact\n")
