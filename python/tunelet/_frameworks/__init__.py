"""`trainable.framework`: what is added to an unchanged script when it imports that library."""

from __future__ import annotations

import importlib
import os

from .._import_hooks import after_import

_LIBRARIES = {
    "lightning": ("lightning.pytorch", "pytorch_lightning"),
    "transformers": ("transformers.trainer",),
    "wandb": ("wandb",),
}


def is_chosen(framework: str) -> bool:
    return os.environ.get("TUNELET_FRAMEWORK") == framework


def install() -> None:
    framework = os.environ["TUNELET_FRAMEWORK"]
    for library in _LIBRARIES[framework]:
        after_import(library, lambda module: importlib.import_module(f"{__name__}.{framework}").patch(module))
