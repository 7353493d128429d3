"""Ray's stop conditions. A stopper runs inside each trial, to end it at that result, and in the driver, to end all."""

from __future__ import annotations

import time

from .._errors import TuneletError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class Stopper:
    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        raise NotImplementedError

    def stop_all(self) -> bool:
        return False


class NoopStopper(Stopper):
    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False


class FunctionStopper(Stopper):
    def __init__(self, function: Callable[[str, dict[str, Any]], bool]) -> None:
        self._function = function

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self._function(trial_id, result)


class CombinedStopper(Stopper):
    def __init__(self, *stoppers: Stopper) -> None:
        self.stoppers = stoppers

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return any(stopper(trial_id, result) for stopper in self.stoppers)

    def stop_all(self) -> bool:
        return any(stopper.stop_all() for stopper in self.stoppers)


class MaximumIterationStopper(Stopper):
    def __init__(self, max_iter: int) -> None:
        self.max_iter = max_iter

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return bool(result["training_iteration"] >= self.max_iter)


def seconds_in(duration: Any) -> float:
    return float(duration.total_seconds() if hasattr(duration, "total_seconds") else duration)


class TimeoutStopper(NoopStopper):
    def __init__(self, timeout: Any) -> None:
        self.seconds = seconds_in(timeout)
        self._began = time.time()

    def stop_all(self) -> bool:
        return time.time() - self._began >= self.seconds


def _deviation(values: list[float]) -> float:
    mean = sum(values) / len(values)
    return float((sum((value - mean) ** 2 for value in values) / len(values)) ** 0.5)


class TrialPlateauStopper(Stopper):
    def __init__(
        self,
        metric: str,
        std: float = 0.01,
        num_results: int = 4,
        grace_period: int = 4,
        metric_threshold: float | None = None,
        mode: str | None = None,
    ) -> None:
        if metric_threshold and mode not in ("min", "max"):
            raise ValueError(f"with metric_threshold, mode must be min or max, not {mode}")
        self._metric, self._std, self._window, self._grace = metric, std, num_results, grace_period
        self._threshold, self._sign = metric_threshold if mode else None, 1 if mode == "max" else -1
        self._latest: dict[str, list[Any]] = {}

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        value = result.get(self._metric)
        latest = self._latest[trial_id] = [*self._latest.get(trial_id, []), value][-self._window :]
        if result["training_iteration"] < self._grace or len(latest) < self._window or None in latest:
            return False
        is_good = self._threshold is None or self._sign * (latest[-1] - self._threshold) >= 0
        return is_good and _deviation(latest) < self._std


class ExperimentPlateauStopper(Stopper):
    def __init__(self, metric: str, std: float = 0.001, top: int = 10, mode: str = "min", patience: int = 0) -> None:
        self._metric, self._std, self._count, self._patience = metric, std, top, patience
        self._highest_first = mode == "max"
        self._best: list[float] = []
        self._flat_results = 0

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        self._best = sorted([*self._best, result[self._metric]], reverse=self._highest_first)[: self._count]
        is_flat = len(self._best) == self._count and _deviation(self._best) <= self._std
        self._flat_results = self._flat_results + 1 if is_flat else 0
        return self.stop_all()

    def stop_all(self) -> bool:
        return self._flat_results >= max(1, self._patience)


class Conditions:
    """`stop`, divided by what enforces each part."""

    def __init__(self, stop: Any) -> None:
        self.at_least: dict[str, float] = {}
        self.durations: list[float] = []
        self.stoppers: list[Stopper] = []
        self._add(stop or {})

    def _add(self, stop: Any) -> None:
        if isinstance(stop, dict):
            for metric, bound in stop.items():
                if isinstance(bound, dict):
                    raise TuneletError(f"stop cannot be nested; write {metric}/{next(iter(bound), 'name')}")
                if metric != "done" and bound != float("inf"):
                    self.at_least[metric] = min(float(bound), self.at_least.get(metric, float(bound)))
        elif type(stop) is CombinedStopper or isinstance(stop, list):
            for each in stop if isinstance(stop, list) else stop.stoppers:
                self._add(each)
        elif type(stop) is MaximumIterationStopper:
            self._add({"training_iteration": stop.max_iter})
        elif type(stop) is TimeoutStopper:
            self.durations.append(stop.seconds)
        elif callable(stop):
            self.stoppers.append(stop if isinstance(stop, Stopper) else FunctionStopper(stop))
        else:
            raise TuneletError(f"stop must be a dict, a function or a Stopper, not a {type(stop).__name__}")

    def in_trials(self) -> list[Stopper]:
        return [each for each in self.stoppers if not isinstance(each, ExperimentPlateauStopper)]
