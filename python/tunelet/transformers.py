"""`Trainer(callbacks=[TuneletCallback()])` does what `trainable.framework: transformers` does."""

import importlib

from ._frameworks.transformers import TuneletCallback, patch

patch(importlib.import_module("transformers.trainer"))

__all__ = ["TuneletCallback"]
