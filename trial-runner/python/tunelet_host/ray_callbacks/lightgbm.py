"""Ray's callbacks for LightGBM."""

from __future__ import annotations

import lightgbm

from .boosting import BoostingCallback, WithoutCheckpoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TuneReportCheckpointCallback(BoostingCallback):
    CHECKPOINT_NAME = "model.txt"

    @staticmethod
    def _load(path: str) -> Any:
        return lightgbm.Booster(model_file=path)

    def __call__(self, env: Any) -> None:
        scores = {}
        for data, name, value, _is_higher_better, *rest in env.evaluation_result_list:
            # `lightgbm.cv` adds the deviation among its folds.
            if rest and rest[0] is not None:
                scores.update({f"{data}-{name}-mean": value, f"{data}-{name}-stdv": rest[0]})
            else:
                scores[f"{data}-{name}"] = value
        rounds = env.iteration + 1
        saves = self._is_due(rounds) or (self._checkpoint_at_end and rounds == env.end_iteration)
        self._report(scores, env.model if saves else None)


class TuneReportCallback(WithoutCheckpoints, TuneReportCheckpointCallback):
    pass


RayTrainReportCallback = TuneReportCheckpointCallback
