"""Ray's schedulers, as an Experiment's `scheduler` and `progress`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from .._command import note
from .._domains import Float
from .._errors import TuneletError

RESULT_COUNT = "training_iteration"


class Scheduler:
    time_attr: str = RESULT_COUNT
    metric: str | None = None
    mode: str | None = None
    # No trial trains past this, by `time_attr`.
    max_t: float | None = None
    stop_last_trials: bool = True

    def times(self) -> list[float]:
        """Every amount of `time_attr` among the arguments."""
        return []

    def mutations(self) -> dict[str, Any]:
        return {}

    def fields(self, mutate: list[str]) -> dict[str, Any] | None:
        return None

    def progress(self) -> dict[str, Any] | None:
        return None if self.time_attr == RESULT_COUNT else {"metric": self.time_attr, "every": 1 / self._parts()}

    def iterations(self, amount: float) -> int:
        return math.ceil(round(amount * self._parts(), 9))

    def _parts(self) -> int:
        """Iterations are whole, so an amount such as 0.5 s needs several in one unit."""
        parts = 1
        for amount in self.times() if self.time_attr != RESULT_COUNT else []:
            parts *= Fraction(amount * parts).limit_denominator(1000).denominator
        return parts

    def _factor(self, value: float) -> int:
        if value != int(value):
            raise TuneletError(f"{type(self).__name__}'s reduction_factor must be a whole number here, not {value}")
        return int(value)


class FIFOScheduler(Scheduler):
    pass


@dataclass
class _Ranking(Scheduler):
    time_attr: str = RESULT_COUNT
    metric: str | None = None
    mode: str | None = None


@dataclass
class AsyncHyperBandScheduler(_Ranking):
    max_t: float = 100
    grace_period: float = 1
    reduction_factor: float = 4
    brackets: int = 1
    stop_last_trials: bool = True

    def times(self) -> list[float]:
        return [self.max_t, self.grace_period]

    def fields(self, mutate: list[str]) -> dict[str, Any]:
        if self.brackets != 1:
            raise TuneletError(
                f"ASHA has one bracket here, not brackets={self.brackets}; HyperBandScheduler has several"
            )
        factor = self._factor(self.reduction_factor)
        return {"asha": {"minIterations": self.iterations(self.grace_period), "reductionFactor": factor}}


ASHAScheduler = AsyncHyperBandScheduler


@dataclass
class HyperBandScheduler(_Ranking):
    max_t: float = 81
    reduction_factor: float = 3
    stop_last_trials: bool = True

    def times(self) -> list[float]:
        return [self.max_t]

    def fields(self, mutate: list[str]) -> dict[str, Any]:
        return {"hyperband": {"reductionFactor": self._factor(self.reduction_factor)}}


class HyperBandForBOHB(HyperBandScheduler):
    pass


@dataclass
class _Timed(_Ranking):
    time_attr: str = "time_total_s"


@dataclass
class MedianStoppingRule(_Timed):
    grace_period: float = 60.0
    min_samples_required: int = 3
    min_time_slice: float = 0
    hard_stop: bool = True

    def times(self) -> list[float]:
        return [self.grace_period]

    def fields(self, mutate: list[str]) -> dict[str, Any]:
        if not self.hard_stop:
            raise TuneletError("MedianStoppingRule cannot have hard_stop=False here, since it only stops trials")
        first = max(1, self.iterations(self.grace_period))
        return {"median": {"minIterations": first, "minTrials": self.min_samples_required}}


@dataclass
class _Population(_Timed):
    perturbation_interval: float = 60.0

    def _shared(self, mutate: list[str], quantile: float, synch: bool, explore: Any) -> dict[str, Any]:
        if explore is not None:
            raise TuneletError("custom_explore_fn cannot be carried over; apply its rule inside the trainable")
        if not mutate:
            raise TuneletError(f"{type(self).__name__} has no parameter to change")
        interval = self.iterations(self.perturbation_interval)
        return {"interval": interval, "quantile": quantile, "synchronous": synch, "mutate": mutate}


@dataclass
class PopulationBasedTraining(_Population):
    burn_in_period: float = 0.0
    hyperparam_mutations: dict[str, Any] | None = None
    quantile_fraction: float = 0.25
    resample_probability: float = 0.25
    perturbation_factors: tuple[float, float] = (1.2, 0.8)
    custom_explore_fn: Any = None
    log_config: bool = True
    require_attrs: bool = True
    synch: bool = False

    def times(self) -> list[float]:
        return [self.perturbation_interval, self.burn_in_period]

    def mutations(self) -> dict[str, Any]:
        return self.hyperparam_mutations or {}

    def fields(self, mutate: list[str]) -> dict[str, Any]:
        shared = self._shared(mutate, self.quantile_fraction, self.synch, self.custom_explore_fn)
        note("PBT keeps each value within its mutation's range and its first values; Ray lets it drift outside")
        own = {"resample": self.resample_probability, "factors": list(self.perturbation_factors)}
        return {"pbt": {**shared, **own, "burnIn": self.iterations(self.burn_in_period)}}


@dataclass
class PB2(_Population):
    hyperparam_bounds: dict[str, Any] | None = None
    quantile_fraction: float = 0.25
    log_config: bool = True
    require_attrs: bool = True
    synch: bool = False
    custom_explore_fn: Any = None

    def times(self) -> list[float]:
        return [self.perturbation_interval]

    def mutations(self) -> dict[str, Any]:
        def ranges(bounds: Any) -> Any:
            return {key: ranges(each) for key, each in bounds.items()} if isinstance(bounds, dict) else Float(*bounds)

        return dict(ranges(self.hyperparam_bounds or {}))

    def fields(self, mutate: list[str]) -> dict[str, Any]:
        return {"pb2": self._shared(mutate, self.quantile_fraction, self.synch, self.custom_explore_fn)}


_BY_NAME: dict[str, type[Scheduler]] = {
    "fifo": FIFOScheduler,
    "async_hyperband": ASHAScheduler,
    "asynchyperband": ASHAScheduler,
    "median_stopping_rule": MedianStoppingRule,
    "medianstopping": MedianStoppingRule,
    "hyperband": HyperBandScheduler,
    "hb_bohb": HyperBandForBOHB,
    "pbt": PopulationBasedTraining,
    "pb2": PB2,
}


def create_scheduler(scheduler: str, **arguments: Any) -> Scheduler:
    if scheduler.lower() not in _BY_NAME:
        raise TuneletError(f"the scheduler {scheduler} has no equivalent in Tunelet, which has {', '.join(_BY_NAME)}")
    return _BY_NAME[scheduler.lower()](**arguments)
