"""`Trainer(callbacks=[TuneletCallback()])` does what `trainable.framework: lightning` does."""

import importlib
import sys

from ._frameworks.lightning import callback_class, patch

_is_older = "pytorch_lightning" in sys.modules and "lightning" not in sys.modules
_library = importlib.import_module("pytorch_lightning" if _is_older else "lightning.pytorch")
patch(_library)

TuneletCallback = callback_class(_library.__name__)
