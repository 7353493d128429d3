"""PBT's parameters. Under Ray a first value and a mutation are apart, and here one domain covers both."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any

from .._command import note
from .._domains import Categorical, Domain, Float, Function, Integer, Normal, Range
from .._errors import TuneletError
from .._space import is_same

_PROBES = 2000
_FEW = 16


def mutation_domain(name: str, mutation: Any) -> Domain:
    if isinstance(mutation, (list, tuple)):
        return Categorical(mutation)
    if isinstance(mutation, (Range, Categorical, Normal)):
        return mutation
    if isinstance(mutation, Function) or not callable(mutation):
        raise TuneletError(f"the mutation of {name} must be a list, a range or a function without arguments")
    domain = _inferred([mutation() for _ in range(_PROBES)])
    what = domain.categories if isinstance(domain, Categorical) else domain.fields()
    note(f"the function that mutates {name} was called {_PROBES} times, and is taken as {what}")
    return domain


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def distinct(values: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for value in values:
        if not any(is_same(value, each) for each in kept):
            kept.append(value)
    return kept


def _inferred(values: list[Any]) -> Range | Categorical:
    if not all(map(_is_number, values)):
        return Categorical(distinct(values))
    if len(set(values)) <= _FEW:
        return Categorical(sorted(set(values)))
    values.sort()
    low, middle, high = values[0], values[len(values) // 2], values[-1]
    log = low > 0 and abs(middle - math.sqrt(low * high)) < abs(middle - (low + high) / 2)
    return (Integer if all(isinstance(value, Integral) for value in values) else Float)(low, high, bool(log))


def fits(domain: Domain, value: Any) -> bool:
    if isinstance(domain, Categorical):
        return any(is_same(value, each) for each in domain.categories)
    if isinstance(domain, Normal):
        return _is_number(value) and abs(value - domain.mean) <= 4 * domain.stddev and not domain.step
    if not isinstance(domain, Range) or not _is_number(value) or not domain.low <= value <= domain.high:
        return False
    steps = (value - domain.low) / (domain.step or 1)
    return (domain.step is None and domain.kind is float) or math.isclose(steps, round(steps), abs_tol=1e-9)


def covering(name: str, domain: Domain, values: list[Any]) -> Domain:
    """The mutation's domain, widened to the population's first values."""
    outside = [value for value in values if not fits(domain, value)]
    if not outside:
        return domain
    if isinstance(domain, Categorical):
        return Categorical(distinct(domain.categories + outside))
    if isinstance(domain, Normal):
        domain = Float(domain.mean - 2 * domain.stddev, domain.mean + 2 * domain.stddev)
    assert isinstance(domain, Range)
    if not all(map(_is_number, outside)):
        raise TuneletError(f"{name} starts as {outside[0]!r}, but its mutation is a range of numbers")
    low, high = min(domain.low, *outside), max(domain.high, *outside)
    is_whole = domain.kind is int and all(value == int(value) for value in outside)
    if domain.log and low <= 0:
        note(f"{name} starts at {low}, so it is resampled on a linear scale, not a log scale")
    return (Integer if is_whole else Float)(low, high, domain.log and low > 0)
