"""A searcher's `space`, which is written for its own library, as a config with domains in it."""

from __future__ import annotations

import math
from typing import Any

from .._domains import Categorical, Domain, Float, Integer, Normal
from .._errors import TuneletError
from .sample import quniform


def convert(space: Any, searcher: str) -> Any:
    if not isinstance(space, dict) and not _is_from(space, "hyperopt"):
        raise TuneletError(f"{searcher}'s space of type {type(space).__name__} cannot be read; give it as param_space")
    return _value(space, pairs_are_ranges=searcher == "BayesOptSearch")


def _is_from(value: Any, library: str) -> bool:
    return type(value).__module__.partition(".")[0] == library


def _value(value: Any, pairs_are_ranges: bool) -> Any:
    if isinstance(value, dict):
        return {key: _value(item, pairs_are_ranges) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return Float(*value) if pairs_are_ranges else type(value)(_value(item, False) for item in value)
    if _is_from(value, "optuna"):
        return _distribution(value)
    return _expression(value) if _is_from(value, "hyperopt") else value


def _distribution(given: Any) -> Domain:
    if hasattr(given, "choices"):
        return Categorical(given.choices)
    if "Int" in type(given).__name__:
        return Integer(given.low, given.high, given.log, given.step)
    return Float(given.low, given.high, given.log, given.step)


def _expression(node: Any) -> Any:
    """Of hyperopt's graph."""
    name, inner = node.name, node.pos_args
    if name == "literal":
        return node.obj
    if name == "dict":
        return {key: _expression(item) for key, item in node.named_args}
    if name == "pos_args":
        return tuple(_expression(item) for item in inner)
    if name == "switch" and inner[0].name == "hyperopt_param" and inner[0].pos_args[1].name == "randint":
        return Categorical(_expression(option) for option in inner[1:])
    if name == "hyperopt_param":
        return _drawn(inner[1])
    domain = _expression(inner[0]) if name in ("float", "int") else None
    if isinstance(domain, Float) and name == "int" and domain.step == int(domain.step or 0):
        return Integer(domain.low, domain.high, domain.log, domain.step)
    if domain is not None and name == "float":
        return domain
    raise TuneletError(f"hyperopt's expression {name} cannot be read; compute it inside the trainable")


def _drawn(node: Any) -> Domain:
    named = dict(node.named_args)
    arguments = [*node.pos_args, *(named[key] for key in ("low", "high", "mu", "sigma", "q") if key in named)]
    numbers = [_expression(each) for each in arguments]
    if node.name == "uniform":
        return Float(*numbers)
    if node.name == "quniform":
        return quniform(*numbers)
    if node.name == "loguniform":
        return Float(math.exp(numbers[0]), math.exp(numbers[1]), log=True)
    if node.name in ("normal", "qnormal"):
        return Normal(*numbers)
    if node.name == "randint":
        return Integer(numbers[0] if len(numbers) > 1 else 0, numbers[-1] - 1)
    raise TuneletError(f"hyperopt's {node.name} has no equivalent in Tunelet")
