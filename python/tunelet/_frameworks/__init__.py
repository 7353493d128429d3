"""`trainable.framework`: what is added to an unchanged script when it imports that library."""

from __future__ import annotations

import importlib
import os

from .. import _protocol
from .._import_hooks import after_import

_LIBRARIES = {
    "lightning": ("lightning.pytorch", "pytorch_lightning"),
    "transformers": ("transformers.trainer",),
    "wandb": ("wandb",),
}


def is_chosen(framework: str) -> bool:
    return os.environ.get("TUNELET_FRAMEWORK") == framework


def _join_on_cpus(_training_args: object) -> None:
    """Without an accelerator, the Trainer joins the other ranks only if it is told to use the CPU."""
    torch = importlib.import_module("torch")
    if not getattr(torch, "accelerator", torch.cuda).is_available():
        os.environ.setdefault("ACCELERATE_USE_CPU", "true")


def install() -> None:
    framework = os.environ["TUNELET_FRAMEWORK"]
    if framework == "transformers" and _protocol.pods() > 1:
        after_import("transformers.training_args", _join_on_cpus)
    for library in _LIBRARIES[framework]:
        after_import(library, lambda module: importlib.import_module(f"{__name__}.{framework}").patch(module))
