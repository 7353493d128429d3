"""Ray's callbacks for Keras."""

from __future__ import annotations

import os

from . import reporting

# TensorFlow may have been told to use Keras 2, whose classes are not those of `keras`.
if os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True"):
    from tensorflow.keras.callbacks import Callback
else:
    from keras.callbacks import Callback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class ReportCheckpointCallback(Callback):  # type: ignore[misc]
    def __init__(
        self,
        checkpoint_on: str | list[str] = "epoch_end",
        report_metrics_on: str | list[str] = "epoch_end",
        metrics: reporting.Wanted = None,
    ) -> None:
        super().__init__()
        self._checkpoint_on = reporting.check_hooks(reporting.as_list(checkpoint_on), Callback)
        self._metrics = metrics
        self._on = self._checkpoint_on + reporting.check_hooks(reporting.as_list(report_metrics_on), Callback)

    def _handle(self, logs: dict[str, Any], when: str) -> None:
        save = self.model.save if when in self._checkpoint_on else None
        reporting.report(reporting.select(self._metrics, logs), save, "model.keras")


def _hook(when: str) -> Callable[..., None]:
    def hook(self: ReportCheckpointCallback, *arguments: Any, logs: Any = None) -> None:
        if when in self._on:
            self._handle(logs or next((each for each in arguments if isinstance(each, dict)), {}), when)

    return hook


reporting.add_hooks(ReportCheckpointCallback, Callback, _hook)


class TuneReportCallback(ReportCheckpointCallback):
    """From before Ray 2.7."""

    def __init__(self, metrics: reporting.Wanted = None, on: str | list[str] = "epoch_end") -> None:
        super().__init__(checkpoint_on=[], report_metrics_on=on, metrics=metrics)


TuneReportCheckpointCallback = ReportCheckpointCallback
