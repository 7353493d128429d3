"""Ray Train's callback for Hugging Face's Trainer."""

from __future__ import annotations

import os
from functools import partial

from transformers import TrainerCallback

from .. import checkpoints
from . import reporting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class RayTrainReportCallback(TrainerCallback):  # type: ignore[misc]
    CHECKPOINT_NAME = "checkpoint"

    def on_save(self, args: Any, state: Any, control: Any, **_kwargs: Any) -> None:
        metrics = {name: value for entry in state.log_history for name, value in entry.items()}
        saved = os.path.join(args.output_dir, f"checkpoint-{state.global_step}")
        reporting.report(metrics, partial(checkpoints.copy, saved), self.CHECKPOINT_NAME)
