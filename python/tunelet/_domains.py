"""The values that one entry of a config may take."""

from __future__ import annotations

import math
import random
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterable


def generator() -> Any:
    """NumPy's where the program uses it, so that `np.random.seed` repeats a search, as under Ray."""
    numpy = sys.modules.get("numpy")
    return random if numpy is None else random.Random(int(numpy.random.randint(2**31 - 1)))


class Domain:
    # The name of the parameter that decides whether this one is active, and its values that do.
    when: tuple[str, list[Any]] | None = None

    def draw(self, source: Any, config: Any) -> Any:
        raise NotImplementedError

    def sample(self, config: Any = None, size: int = 1, random_state: Any = None) -> Any:
        source = random.Random(random_state) if isinstance(random_state, int) else generator()
        values = [self.draw(source, config) for _ in range(size)]
        return values if size > 1 else values[0]


class Range(Domain):
    """Both ends are included, and steps count from the lower one."""

    kind: Any = float

    def __init__(self, low: float, high: float, log: bool = False, step: float | None = None) -> None:
        if not low <= high:
            raise ValueError(f"the range from {low} to {high} is empty")
        if log and low <= 0:
            raise ValueError(f"a log scale needs a lower bound over 0, not {low}")
        self.low, self.high, self.log = self.kind(low), self.kind(high), log
        self.step = None if step is None else self.kind(step)
        # Ray's names.
        self.lower, self.upper = self.low, self.high

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.fields()})"

    def fields(self) -> dict[str, Any]:
        step = {} if self.step is None else {"step": self.step}
        return {
            self.kind.__name__: {"min": self.low, "max": self.high, "scale": "log" if self.log else "linear", **step}
        }

    def draw(self, source: Any, _config: Any) -> Any:
        step = self.step or (1 if self.kind is int else 0)
        high = self.high + step
        value = (
            math.exp(source.uniform(math.log(self.low), math.log(high))) if self.log else source.uniform(self.low, high)
        )
        if step:
            value = self.low + math.floor((value - self.low) / step) * step
        return self.kind(min(max(value, self.low), self.high))


class Float(Range):
    pass


class Integer(Range):
    kind = int


class Normal(Domain):
    kind = float

    def __init__(self, mean: float, stddev: float, step: float | None = None) -> None:
        self.mean, self.stddev, self.step = float(mean), float(stddev), step

    def fields(self) -> dict[str, Any]:
        return {"normal": {"mean": self.mean, "stddev": self.stddev, **({"step": self.step} if self.step else {})}}

    def draw(self, source: Any, _config: Any) -> float:
        value = float(source.gauss(self.mean, self.stddev))
        return round(value / self.step) * self.step if self.step else value


class Categorical(Domain):
    def __init__(self, categories: Iterable[Any], grid: bool = False) -> None:
        self.categories, self.grid = list(categories), grid
        if not self.categories:
            raise ValueError("there is no value to choose from")

    def __len__(self) -> int:
        return len(self.categories)

    def __getitem__(self, index: int) -> Any:
        return self.categories[index]

    def draw(self, source: Any, _config: Any) -> Any:
        return source.choice(self.categories)


class Function(Domain):
    """Its values are known only by calling it."""

    def __init__(self, func: Callable[..., Any]) -> None:
        self.func = func

    def draw(self, _source: Any, config: Any) -> Any:
        import inspect

        try:
            inspect.signature(self.func).bind(config)
        except (TypeError, ValueError):
            return self.func()
        return self.func(config)


def uniform(low: float, high: float, step: float | None = None) -> Domain:
    """A real number from `low` to `high`."""
    return Float(low, high, step=step)


def loguniform(low: float, high: float) -> Domain:
    """A real number, with the same weight for each order of magnitude."""
    return Float(low, high, log=True)


def integer(low: int, high: int, step: int | None = None, log: bool = False) -> Domain:
    """A whole number from `low` to `high`, both included."""
    return Integer(low, high, log, step)


def choice(values: Iterable[Any]) -> Domain:
    """One of any objects. They may contain further domains, which are active only when chosen."""
    return Categorical(values)


def grid(values: Iterable[Any]) -> Domain:
    """Each of the values, with every sample of the other parameters."""
    return Categorical(values, grid=True)
