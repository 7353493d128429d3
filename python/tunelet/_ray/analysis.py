"""Ray's `ExperimentAnalysis`: which trial and which checkpoint are best, and tables of the results."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

from .._session import Search, Session
from .._tables import frame
from . import places
from .follower import Follower
from .trials import Trial
from .variants import leaves

_WINDOWS = {"last": 1, "last-5-avg": 5, "last-10-avg": 10, "avg": 0}


def flat(result: dict[str, Any]) -> dict[str, Any]:
    return {"/".join(map(str, path)): value for path, value in leaves(dict(result)) if path}


def number_in(result: dict[str, Any], metric: str) -> float | None:
    value = dict.get(result, metric)
    return float(value) if isinstance(value, Real) else None


def best_of(candidates: list[tuple[Any, float | None]], mode: str, finite: bool = True) -> Any:
    """The first of equals."""
    if mode not in ("min", "max"):
        raise ValueError(f"mode must be min or max, not {mode!r}; give it here or in TuneConfig")
    scored = [(item, v) for item, v in candidates if v is not None and (math.isfinite(v) or not finite)]
    return (min if mode == "min" else max)(scored, key=lambda each: each[1])[0] if scored else None


def _score(trial: Trial, metric: str, mode: str, scope: str) -> float | None:
    values = [value for value in (number_in(result, metric) for result in trial.results) if value is not None]
    if scope == "all":
        return best_of([(value, value) for value in values], mode)  # type: ignore[no-any-return]
    window = values[-_WINDOWS[scope] :]
    return sum(window) / len(window) if window else None


class ExperimentAnalysis:
    def __init__(
        self, experiment_checkpoint_path: Any, default_metric: str | None = None, default_mode: str | None = None
    ) -> None:
        session = Session(Search(None, {}, places.existing(experiment_checkpoint_path), named=True, mode="read"))
        follower = Follower(session, None)
        follower.run()
        self._take(session, follower)
        self.default_metric: Any = default_metric or self.default_metric
        self.default_mode: Any = default_mode or self.default_mode

    @classmethod
    def of(cls, session: Session, follower: Follower) -> ExperimentAnalysis:
        analysis = cls.__new__(cls)
        analysis._take(session, follower)
        return analysis

    def _take(self, session: Session, follower: Follower) -> None:
        self.trials = [trial for _, trial in sorted(follower.trials.items())]
        self.experiment_path = session.target
        self.default_metric, self.default_mode = session.space["metric"], session.space["mode"]

    def get_best_trial(
        self, metric: str | None = None, mode: str | None = None, scope: str = "last", filter_nan_and_inf: bool = True
    ) -> Any:
        if len(self.trials) == 1:
            return self.trials[0]
        metric, mode = metric or self.default_metric, mode or self.default_mode
        if not metric:
            raise ValueError("there is no metric to compare trials by; give it here or in TuneConfig")
        if scope != "all" and scope not in _WINDOWS:
            raise ValueError(f"scope must be all or one of {', '.join(_WINDOWS)}, not {scope!r}")
        return best_of([(trial, _score(trial, metric, mode, scope)) for trial in self.trials], mode, filter_nan_and_inf)

    def get_best_config(self, metric: str | None = None, mode: str | None = None, scope: str = "last") -> Any:
        trial = self.get_best_trial(metric, mode, scope)
        return trial.config if trial else None

    def get_best_checkpoint(self, trial: Trial, metric: str | None = None, mode: str | None = None) -> Any:
        name = metric or self.default_metric or "training_iteration"
        scored = [(checkpoint, number_in(result, name)) for checkpoint, result in trial.checkpoints()]
        return best_of(scored, mode or self.default_mode)

    def get_last_checkpoint(self, trial: Any = None, metric: str = "training_iteration", mode: str = "max") -> Any:
        return (trial or self.get_best_trial(metric, mode)).checkpoint

    def get_all_configs(self, prefix: bool = False) -> dict[str, Any]:
        return {trial.trial_id: flat({"config": trial.config}) if prefix else trial.config for trial in self.trials}

    @property
    def best_trial(self) -> Any:
        return self.get_best_trial()

    @property
    def best_config(self) -> Any:
        return self.get_best_config()

    @property
    def best_checkpoint(self) -> Any:
        return self.get_best_checkpoint(self.best_trial)

    @property
    def best_result(self) -> Any:
        return self.best_trial.last_result

    @property
    def best_dataframe(self) -> Any:
        return steps_frame(self.best_trial)

    @property
    def best_result_df(self) -> Any:
        return frame([flat(self.best_result)]).set_index("trial_id")

    @property
    def results(self) -> dict[str, Any]:
        return {trial.trial_id: trial.last_result for trial in self.trials}

    @property
    def results_df(self) -> Any:
        return frame([flat(trial.last_result) for trial in self.trials]).set_index("trial_id")

    @property
    def trial_dataframes(self) -> dict[str, Any]:
        return {trial.trial_id: steps_frame(trial) for trial in self.trials}

    def dataframe(self, metric: str | None = None, mode: str | None = None) -> Any:
        """Each trial's last result, or with a mode its best."""
        if mode and not metric:
            raise ValueError("a mode needs a metric")

        def row(trial: Trial) -> dict[str, Any]:
            best = best_of([(r, number_in(r, metric)) for r in trial.results], mode) if metric and mode else None
            return {**flat(best or trial.last_result), "logdir": trial.trial_id}

        return frame([row(trial) for trial in self.trials if trial.results])


def steps_frame(trial: Trial) -> Any:
    return frame([flat(result) for result in trial.results])
