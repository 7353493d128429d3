"""Ray's `ResultGrid` and `Result`."""

from __future__ import annotations

from typing import Any, Iterator

from .._command import tell
from .analysis import ExperimentAnalysis, best_of, number_in, steps_frame
from .trials import Trial


class Result:
    def __init__(self, trial: Trial, metric: str | None = None) -> None:
        self._trial, self._metric = trial, metric
        self.metrics, self.error = trial.last_result, trial.error
        self.config = self.metrics["config"]

    def __repr__(self) -> str:
        metrics = {name: value for name, value in self.metrics.items() if name != "config"}
        return f"Result(metrics={metrics}, error={self.error!r}, checkpoint={self._trial.checkpoint})"

    @property
    def path(self) -> str:
        return self._trial.path

    log_dir = path

    @property
    def checkpoint(self) -> Any:
        kept = self.best_checkpoints
        if kept and self._metric and kept[-1][1].get(self._metric) != self.metrics.get(self._metric):
            values = f"{kept[-1][1].get(self._metric)}, not its last {self.metrics.get(self._metric)}"
            tell(f"warning: the latest checkpoint of {self._trial} has a {self._metric} of {values}")
            self._metric = None
        return self._trial.checkpoint

    @property
    def best_checkpoints(self) -> list[tuple[Any, Any]]:
        return self._trial.checkpoints()

    @property
    def metrics_dataframe(self) -> Any:
        return steps_frame(self._trial)

    def get_best_checkpoint(self, metric: str, mode: str) -> Any:
        best = best_of([(checkpoint, number_in(result, metric)) for checkpoint, result in self.best_checkpoints], mode)
        if best is None:
            raise RuntimeError(
                f"{self._trial} has no checkpoint with {metric}; its metrics are {', '.join(self.metrics)}"
            )
        return best


class ResultGrid:
    def __init__(self, experiment_analysis: ExperimentAnalysis) -> None:
        self._experiment_analysis = experiment_analysis
        self._results = [Result(trial) for trial in experiment_analysis.trials]
        self.experiment_path = experiment_analysis.experiment_path
        self.errors = [result.error for result in self._results if result.error]
        self.num_errors = len(self.errors)
        self.num_terminated = sum(trial.status == Trial.TERMINATED for trial in experiment_analysis.trials)

    def __len__(self) -> int:
        return len(self._results)

    def __getitem__(self, index: int) -> Result:
        return self._results[index]

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    def __repr__(self) -> str:
        return "ResultGrid<[\n{}\n]>".format(",\n".join(f"  {result}" for result in self._results))

    def get_best_result(
        self, metric: str | None = None, mode: str | None = None, scope: str = "last", filter_nan_and_inf: bool = True
    ) -> Result:
        trial = self._experiment_analysis.get_best_trial(metric, mode, scope, filter_nan_and_inf)
        name = metric or self._experiment_analysis.default_metric
        if trial is None:
            cause = f". The first error: {self.errors[0]}" if self.errors else ""
            raise RuntimeError(f"no trial has a finite value of {name}{cause}")
        return Result(trial, name)

    def get_dataframe(self, filter_metric: str | None = None, filter_mode: str | None = None) -> Any:
        return self._experiment_analysis.dataframe(filter_metric, filter_mode)
