"""The distributions of Optuna's `suggest_*` calls. They need no Optuna, so a trial draws a new parameter by itself."""

from __future__ import annotations

import math
import re
from decimal import Decimal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from random import Random
    from typing import Any, Sequence

# What `convert` gives for a value of another kind. None is a valid choice.
MISFIT: Any = object()
_LARGEST_EXACT_INT = 2**53


class Range:
    def __init__(self, kind: type, low: float, high: float, step: float | None, log: bool) -> None:
        if not (math.isfinite(low) and math.isfinite(high) and low <= high):
            raise ValueError(f"low and high must be finite and in that order, but are {low} and {high}")
        if log and not kind(low) > 0:
            raise ValueError(f"log=True needs a low above 0, not {low}")
        if log and step != (1 if kind is int else None):
            raise ValueError("log=True and step cannot be combined")
        if step is not None and not kind(step) > 0:
            raise ValueError(f"step must be above 0, not {step}")
        self.kind, self.log = kind, bool(log)
        self.low, self.high = kind(low), kind(high)
        self.step = None if step is None else kind(step)
        if self.step is not None:
            self._steps = int((Decimal(str(self.high)) - Decimal(str(self.low))) // Decimal(str(self.step)))
            self.high = self._at(self._steps)

    def _at(self, steps: int) -> Any:
        """In decimals, so that three steps of 0.1 are 0.3."""
        return self.kind(Decimal(str(self.low)) + steps * Decimal(str(self.step)))

    def draw(self, random: Random) -> Any:
        if self.log:
            # Each whole number gets the interval that rounds to it.
            margin = 0.5 if self.kind is int else 0
            value = math.exp(random.uniform(math.log(self.low - margin), math.log(self.high + margin)))
            return min(max(round(value) if margin else value, self.low), self.high)
        if self.step is not None:
            return self._at(random.randint(0, self._steps))
        return min(random.uniform(self.low, self.high), self.high)

    def convert(self, value: Any) -> Any:
        is_number = hasattr(value, "__float__") and not isinstance(value, bool) and math.isfinite(value)
        return self.kind(value) if is_number and (self.kind is float or value == int(value)) else MISFIT

    def fit(self, value: Any) -> Any:
        """The search covers the ranges of all trials. Mirroring a value into this one keeps near values near."""
        if self.low == self.high or (self.log and value <= 0):
            return self.low
        if not self.low <= value <= self.high:
            at, low, high = (math.log(each) if self.log else each for each in (value, self.low, self.high))
            distance = abs(at - low) % (2 * (high - low))
            at = low + min(distance, 2 * (high - low) - distance)
            value = min(max(math.exp(at) if self.log else at, self.low), self.high)
        return value if self.step is None else self._at(round((value - self.low) / self.step))

    def encode(self, value: Any) -> Any:
        return value

    def describe(self) -> dict[str, Any]:
        has_step = self.step is not None and not (self.kind is int and self.step == 1)
        bounds = {"min": self.low, "max": self.high, "scale": "log" if self.log else "linear"}
        return {self.kind.__name__: {**bounds, "step": self.step} if has_step else bounds}

    def for_optuna(self, module: Any) -> Any:
        real = module.IntDistribution if self.kind is int else module.FloatDistribution
        return real(self.low, self.high, log=self.log, step=self.step)


class Choices:
    kind = tuple

    def __init__(self, choices: Sequence[Any]) -> None:
        self.choices = tuple(choices)
        if not self.choices:
            raise ValueError("there must be at least one choice")
        self._labels: list[Any] = []
        for index, choice in enumerate(self.choices):
            label = as_json(choice)
            # Two lambdas have the same name.
            is_taken = isinstance(label, (str, list, dict)) and label != choice and label in self._labels
            self._labels.append(f"{label} #{index}" if is_taken else label)

    def draw(self, random: Random) -> Any:
        return self.choices[random.randrange(len(self.choices))]

    def convert(self, value: Any) -> Any:
        """The choice that is the value, or has it as its label."""
        index = self._index(value)
        return MISFIT if index is None else self.choices[index]

    def _index(self, value: Any) -> int | None:
        for index, choice in enumerate(self.choices):
            if choice is value:
                return index
        wanted = as_json(value)
        if isinstance(wanted, dict) and isinstance(wanted.get("$float"), (int, float)):
            wanted = wanted["$float"]
        equal = [index for index, label in enumerate(self._labels) if label == wanted]
        # In Python, True equals 1.
        exact = [index for index in equal if isinstance(self._labels[index], bool) == isinstance(wanted, bool)]
        return next(iter(exact or equal), None)

    def fit(self, value: Any) -> Any:
        return value

    def encode(self, value: Any) -> Any:
        return self._labels[self._index(value) or 0]

    def describe(self) -> dict[str, Any]:
        return {"choice": self._labels}

    def for_optuna(self, module: Any) -> Any:
        return module.CategoricalDistribution(self.choices)


def as_json(value: Any, depth: int = 0) -> Any:
    """What stands for a value in a Trial. It is the same in every process, so it has no memory address."""
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) < _LARGEST_EXACT_INT else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"$float": repr(float(value))}
    if depth < 16:
        if isinstance(value, (list, tuple)):
            return [as_json(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {str(key): as_json(item, depth + 1) for key, item in value.items()}
        if hasattr(value, "tolist") and not isinstance(value, type):  # numpy and torch
            return as_json(value.tolist(), depth + 1)
    return str(getattr(value, "__name__", None) or re.sub(r" at 0x[0-9a-f]+", "", repr(value)))
