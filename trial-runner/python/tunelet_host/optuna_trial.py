"""The `trial` that an Optuna objective gets. It imports Optuna only to give an object of one of its classes."""

from __future__ import annotations

import copy
import math
import os
import sys
import warnings
from datetime import datetime
from importlib import import_module
from random import Random

from .errors import NotUnderTunelet
from .optuna_distributions import MISFIT, Choices, Range, as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn, Sequence

    from .channel import Message
    from .optuna_driver import OptunaDriver


class TrialPruned(Exception):
    """Stands in for Optuna's, in a process that has not imported Optuna."""


def is_pruned(error: BaseException) -> bool:
    return any(kind.__name__ == "TrialPruned" for kind in type(error).__mro__)


class _Partial:
    """Has only a part of what Optuna's class has, and says so."""

    _path = ""

    def __getattr__(self, name: str) -> NoReturn:
        raise NotUnderTunelet(
            f"{self._path}.{name} does not exist under Tunelet, where a trial runs apart from its study"
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self._path} works only in the objective's own process; pass trial.params to other processes")

    def __deepcopy__(self, _memo: object) -> _Partial:
        # scikit-learn and Keras copy the callbacks that hold a trial.
        return self


class Study(_Partial):
    _path = "trial.study"

    def __init__(self, objectives: list[Message]) -> None:
        self.study_name = os.environ.get("TUNELET_EXPERIMENT", "")
        self.metric_names: list[str] | None = [objective["metric"] for objective in objectives]
        self._modes = [objective["mode"] for objective in objectives]

    @property
    def directions(self) -> list[Any]:
        direction = import_module("optuna.study").StudyDirection
        return [direction.MINIMIZE if mode == "min" else direction.MAXIMIZE for mode in self._modes]

    @property
    def direction(self) -> Any:
        if len(self._modes) > 1:
            raise RuntimeError("this study has several objectives: use study.directions")
        return self.directions[0]


class Trial(_Partial):
    _path = "trial"

    def __init__(self, driver: OptunaDriver, start: Message) -> None:
        given = start["optuna"]
        self.number = int(start["env"]["TUNELET_TRIAL_NUMBER"])
        self.datetime_start = datetime.now()
        self.study = Study(given["objectives"])
        self._driver = driver
        self._seed = start["context"]["seed"]
        self._metrics: list[str] = [objective["metric"] for objective in given["objectives"]]
        self._has_scheduler: bool = given["hasScheduler"]
        self._offered: dict[str, Any] = given["values"]
        # These are used even outside their range, as Optuna uses an enqueued trial's.
        self._chosen = {name: self._offered[name] for name in given["chosen"]}
        self._distributions: dict[str, Range | Choices] = {}
        self._params: dict[str, Any] = {}
        self._user_attrs: dict[str, Any] = {}
        self._reported: dict[int, float] = {}
        self._is_adopted = False

    @property
    def params(self) -> dict[str, Any]:
        return dict(self._params)

    @property
    def user_attrs(self) -> dict[str, Any]:
        return copy.deepcopy(self._user_attrs)

    @property
    def distributions(self) -> dict[str, Any]:
        module = import_module("optuna.distributions")
        return {name: distribution.for_optuna(module) for name, distribution in self._distributions.items()}

    def suggest_float(self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False) -> Any:
        return self._suggest(name, Range, float, low, high, step, log)

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> Any:
        return self._suggest(name, Range, int, low, high, step, log)

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        return self._suggest(name, Choices, choices)

    def suggest_uniform(self, name: str, low: float, high: float) -> Any:
        return self.suggest_float(name, low, high)

    def suggest_loguniform(self, name: str, low: float, high: float) -> Any:
        return self.suggest_float(name, low, high, log=True)

    def suggest_discrete_uniform(self, name: str, low: float, high: float, q: float) -> Any:
        return self.suggest_float(name, low, high, step=q)

    def _suggest(self, name: str, kind: type[Range | Choices], *arguments: Any) -> Any:
        try:
            distribution = kind(*arguments)
        except ValueError as error:
            raise ValueError(f"the parameter {name!r}: {error}") from None
        with self._driver.lock:
            first = self._distributions.get(name)
            if first is None:
                value = self._value_for(name, distribution)
                described = {"name": name, **distribution.describe()}
                self._driver.tell({"type": "suggested", "distribution": described, "value": distribution.encode(value)})
                self._distributions[name], self._params[name] = distribution, value
            elif first.describe() != distribution.describe():
                problem = (
                    f"the parameter {name!r} is asked for as {first.describe()}, then as {distribution.describe()}"
                )
                if first.kind is not distribution.kind or kind is Choices:
                    raise ValueError(problem)
                warnings.warn(f"{problem}; it keeps its first value", RuntimeWarning, stacklevel=3)
            return self._params[name]

    def _value_for(self, name: str, distribution: Range | Choices) -> Any:
        if name in self._chosen:
            value = distribution.convert(self._chosen[name])
            if value is MISFIT:
                raise ValueError(f"{name!r} was given as {self._chosen[name]!r}, but is {distribution.describe()}")
            return value
        value = distribution.convert(self._offered[name]) if name in self._offered else MISFIT
        if value is not MISFIT:
            return distribution.fit(value)
        # By name, so that another attempt draws the same value, whatever it asks for first.
        return distribution.draw(Random(f"{self._seed} {name}"))

    def set_user_attr(self, key: str, value: Any) -> None:
        self._user_attrs[key] = value
        if not self._is_adopted:
            self.publish(key, value)

    def publish(self, key: str, value: Any) -> None:
        self._driver.tell({"type": "attribute", "name": str(key), "value": as_json(value)})

    def adopt(self, user_attrs: dict[str, Any]) -> None:
        """For `study.optimize`, which publishes the attributes itself, and prunes only an objective that asks."""
        self._user_attrs, self._is_adopted = user_attrs, True

    def report(self, value: float, step: int) -> None:
        self._check_one_objective("report")
        try:
            value, step = float(value), int(step)
        except (TypeError, ValueError):
            raise TypeError(f"trial.report takes a number and a whole step, not {value!r} and {step!r}") from None
        if step < 0:
            raise ValueError(f"the step of trial.report cannot be negative, but is {step}")
        if self._driver.is_told_to_prune and not self._is_adopted:
            self._driver.is_pruned_by_force = True
            raise getattr(sys.modules.get("optuna"), "TrialPruned", TrialPruned)("The scheduler stopped this trial.")
        if step in self._reported:
            warnings.warn(f"step {step} already has a value, so this one is ignored", stacklevel=2)
            return
        self._reported[step] = value
        # Optuna lets a trial recover from NaN, and the runner would end it.
        name = self._metrics[0] if math.isfinite(value) else f"{self._metrics[0]} (not finite)"
        self._driver.send_result({name: value, "step": step}, self._driver.is_told_to_prune)

    def should_prune(self) -> bool:
        self._check_one_objective("should_prune")
        has_diverged = bool(self._reported) and not math.isfinite(self._reported[max(self._reported)])
        return self._driver.is_told_to_prune or (self._has_scheduler and has_diverged)

    def _check_one_objective(self, method: str) -> None:
        if len(self._metrics) > 1:
            raise NotImplementedError(f"as in Optuna, trial.{method} does not work with several objectives")
