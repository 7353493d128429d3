"""Parameters as an Experiment writes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

Parameter = dict[str, Any]
Config = dict[str, Any]


def floats(name: str, low: float, high: float, log: bool = False) -> Parameter:
    return {"name": name, "float": {"min": float(low), "max": float(high), "scale": "log" if log else "linear"}}


def ints(name: str, low: int, high: int, log: bool = False) -> Parameter:
    return {"name": name, "int": {"min": low, "max": high, "scale": "log" if log else "linear"}}


def choice(name: str, values: list[Any]) -> Parameter:
    return {"name": name, "choice": values}


def when(parent: str, values: list[Any], parameter: Parameter) -> Parameter:
    return parameter | {"when": {"parameter": parent, "in": values}}


def is_active(parameter: Parameter, config: Config) -> bool:
    condition = parameter.get("when")
    return condition is None or config.get(condition["parameter"]) in condition["in"]


def position_of(parameters: list[Parameter], config: Config) -> list[float]:
    """From 0 to 1 for each parameter."""
    positions = []
    for parameter in parameters:
        value = config[parameter["name"]]
        if "choice" in parameter:
            positions.append(parameter["choice"].index(value) / (len(parameter["choice"]) - 1))
            continue
        bounds = parameter.get("float") or parameter["int"]
        low, high = bounds["min"], bounds["max"]
        is_log = bounds["scale"] == "log"
        positions.append(math.log(value / low, high / low) if is_log else (value - low) / (high - low))
    return positions


def values_at(parameters: list[Parameter], positions: Sequence[float]) -> Config:
    config: Config = {}
    for parameter, position in zip(parameters, positions):
        if not is_active(parameter, config):
            continue
        if "choice" in parameter:
            listed = parameter["choice"]
            config[parameter["name"]] = listed[min(len(listed) - 1, int(position * len(listed)))]
            continue
        bounds = parameter.get("float") or parameter["int"]
        low, high = bounds["min"], bounds["max"]
        value = float(low * (high / low) ** position if bounds["scale"] == "log" else low + (high - low) * position)
        config[parameter["name"]] = round(value) if "int" in parameter else min(high, max(low, value))
    return config


def suggest(trial: Any, parameters: list[Parameter]) -> Config:
    """Asks an Optuna trial for each active parameter."""
    config: Config = {}
    for parameter in parameters:
        name = parameter["name"]
        if not is_active(parameter, config):
            continue
        if "choice" in parameter:
            config[name] = trial.suggest_categorical(name, parameter["choice"])
            continue
        bounds = parameter.get("float") or parameter["int"]
        ask, step = (trial.suggest_int, 1) if "int" in parameter else (trial.suggest_float, None)
        config[name] = ask(
            name, bounds["min"], bounds["max"], step=bounds.get("step", step), log=bounds["scale"] == "log"
        )
    return config
