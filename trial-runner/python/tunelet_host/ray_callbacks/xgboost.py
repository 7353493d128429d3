"""Ray's callbacks for XGBoost."""

from __future__ import annotations

import xgboost

from .boosting import BoostingCallback, WithoutCheckpoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TuneReportCheckpointCallback(BoostingCallback, xgboost.callback.TrainingCallback):  # type: ignore[misc]
    CHECKPOINT_NAME = "model.ubj"
    # The scores of the latest round, unless it came with a checkpoint.
    _unsaved: dict[str, Any] | None = None

    @staticmethod
    def _load(path: str) -> Any:
        return xgboost.Booster(model_file=path)

    def after_iteration(self, model: Any, epoch: int, evals_log: dict[str, dict[str, list[Any]]]) -> bool:
        scores = {f"{data}-{name}": values[-1] for data, log in evals_log.items() for name, values in log.items()}
        saves = self._is_due(epoch + 1)
        self._unsaved = None if saves else scores
        self._report(scores, model if saves else None)
        return False

    def after_training(self, model: Any) -> Any:
        """No round knows that it is the last, so the final model comes with a repeat of its scores, as under Ray."""
        if self._checkpoint_at_end and self._unsaved is not None:
            self._report(self._unsaved, model)
        return model


class TuneReportCallback(WithoutCheckpoints, TuneReportCheckpointCallback):
    pass


RayTrainReportCallback = TuneReportCheckpointCallback
