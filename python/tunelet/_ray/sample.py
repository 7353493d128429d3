"""Ray's search spaces. Its whole-number ranges leave out their upper bound, unless they have a step."""

from __future__ import annotations

import math

from .._domains import Categorical, Domain, Float, Function, Integer, Normal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterable


def _multiples(lower: float, upper: float, q: float) -> tuple[float, float]:
    first, last = math.ceil(round(lower / q, 9)), math.floor(round(upper / q, 9))
    return float(f"{first * q:.15g}"), float(f"{last * q:.15g}")


def uniform(lower: float, upper: float) -> Domain:
    return Float(lower, upper)


def quniform(lower: float, upper: float, q: float) -> Domain:
    return Float(*_multiples(lower, upper, q), step=q)


def loguniform(lower: float, upper: float, base: float = 10) -> Domain:
    return Float(lower, upper, log=True)


def qloguniform(lower: float, upper: float, q: float, base: float = 10) -> Domain:
    return Float(*_multiples(lower, upper, q), log=True, step=q)


def randn(mean: float = 0.0, sd: float = 1.0) -> Domain:
    return Normal(mean, sd)


def qrandn(mean: float, sd: float, q: float) -> Domain:
    return Normal(mean, sd, q)


def randint(lower: int, upper: int) -> Domain:
    return qrandint(lower, upper)


def lograndint(lower: int, upper: int, base: float = 10) -> Domain:
    return qlograndint(lower, upper, 1)


def qrandint(lower: int, upper: int, q: int = 1) -> Domain:
    return _whole(lower, upper, q, log=False)


def qlograndint(lower: int, upper: int, q: int, base: float = 10) -> Domain:
    return _whole(lower, upper, q, log=True)


def _whole(lower: int, upper: int, q: int, log: bool) -> Domain:
    domain = Integer(lower, upper - 1, log) if q == 1 else Integer(*_multiples(lower, upper, q), log, q)
    domain.upper = upper
    return domain


def choice(categories: Iterable[Any]) -> Domain:
    return Categorical(categories)


def grid_search(values: Iterable[Any]) -> dict[str, Any]:
    return {"grid_search": list(values)}


def sample_from(func: Callable[..., Any]) -> Domain:
    return Function(func)
