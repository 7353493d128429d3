"""What the callbacks of XGBoost and LightGBM share."""

from __future__ import annotations

import os

from . import reporting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class BoostingCallback:
    CHECKPOINT_NAME: str

    def __init__(
        self,
        metrics: reporting.Wanted = None,
        filename: str | None = None,
        frequency: int = 0,
        checkpoint_at_end: bool = True,
        results_postprocessing_fn: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
    ) -> None:
        self._metrics = metrics
        self._filename = filename or self.CHECKPOINT_NAME
        self._frequency = frequency
        self._checkpoint_at_end = checkpoint_at_end
        self._postprocess = results_postprocessing_fn

    @classmethod
    def get_model(cls, checkpoint: Any, filename: str | None = None) -> Any:
        with checkpoint.as_directory() as folder:
            return cls._load(os.path.join(folder, filename or cls.CHECKPOINT_NAME))

    @staticmethod
    def _load(path: str) -> Any:
        raise NotImplementedError

    def _is_due(self, rounds: int) -> bool:
        return self._frequency > 0 and rounds % self._frequency == 0

    def _report(self, scores: dict[str, Any], model: Any = None) -> None:
        metrics = reporting.select(self._metrics, scores)
        if self._postprocess:
            metrics = self._postprocess(metrics)
        # The folds of `xgboost.cv` are no model that can be saved.
        reporting.report(metrics, getattr(model, "save_model", None), self._filename)


class WithoutCheckpoints(BoostingCallback):
    """`TuneReportCallback`, from before Ray 2.7."""

    def __init__(self, metrics: reporting.Wanted = None, results_postprocessing_fn: Any = None) -> None:
        super().__init__(metrics, checkpoint_at_end=False, results_postprocessing_fn=results_postprocessing_fn)
