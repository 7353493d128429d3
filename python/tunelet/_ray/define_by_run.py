"""A function as `OptunaSearch`'s space. Running it many times shows its parameters; a trial runs it for its config."""

from __future__ import annotations

import functools
import random
from typing import Any, Callable, Sequence

from .._domains import Categorical, Domain, Float, Integer
from .._errors import TuneletError
from .._space import describe, is_same

_RUNS = 500


class _Trial:
    def __init__(self, value_for: Callable[[str, Domain], Any]) -> None:
        self.params: dict[str, Any] = {}
        self._value_for = value_for

    def _suggest(self, name: str, domain: Domain) -> Any:
        if name not in self.params:
            self.params[name] = self._value_for(name, domain)
        return self.params[name]

    def suggest_float(self, name: str, low: float, high: float, *, step: Any = None, log: bool = False) -> Any:
        return self._suggest(name, Float(low, high, log, step))

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> Any:
        return self._suggest(name, Integer(low, high, log, step))

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        return self._suggest(name, Categorical(choices))

    suggest_uniform = suggest_float
    suggest_loguniform = functools.partialmethod(suggest_float, log=True)


def config_from(function: Callable[[Any], Any], values: dict[str, Any]) -> dict[str, Any]:
    def value_for(name: str, _domain: Domain) -> Any:
        if name not in values:
            raise TuneletError(f"the space's function asks for {name} so rarely that it was not found in {_RUNS} runs")
        return values[name]

    trial = _Trial(value_for)
    fixed = function(trial)
    return {**trial.params, **(fixed or {})}


def explore(function: Callable[[Any], Any]) -> dict[str, Domain]:
    source = random.Random(0)
    domains: dict[str, Domain] = {}

    def draw(name: str, domain: Domain) -> Any:
        if describe(vars(domains.setdefault(name, domain))) != describe(vars(domain)):
            raise TuneletError(
                f"the range of {name} depends on another parameter, which OptunaSearch's space cannot here"
            )
        return domain.draw(source, None)

    runs = []
    for _ in range(_RUNS):
        trial = _Trial(draw)
        function(trial)
        runs.append(trial.params)
    for index, name in enumerate(domains):
        if not all(name in run for run in runs):
            domains[name].when = _condition(name, list(domains.items())[:index], runs)
    return domains


def _condition(
    name: str, earlier: list[tuple[str, Domain]], runs: list[dict[str, Any]]
) -> tuple[str, list[Any]] | None:
    """Without one the parameter always gets a value, which the function then does not ask for."""
    for parent, domain in earlier:
        if isinstance(domain, Integer) and domain.high - domain.low < 32:
            values = list(range(domain.low, domain.high + 1, domain.step or 1))
        else:
            values = domain.categories if isinstance(domain, Categorical) else []
        seen = [[name in run for run in runs if parent in run and is_same(run[parent], value)] for value in values]
        if sum(len(each) for each in seen if all(each)) == sum(name in run for run in runs):
            return parent, [value for value, each in zip(values, seen) if all(each)]
    return None
