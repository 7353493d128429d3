"""Loading a checkpoint restores the donor's optimizer settings and schedule. This puts the trial's own back."""

from __future__ import annotations

import copy
import warnings
from typing import Any, Callable

import torch


def _settings(group: dict[str, Any]) -> dict[str, Any]:
    return {key: copy.deepcopy(value) for key, value in group.items() if key not in ("params", "param_names")}


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    return {key: repr(value) for key, value in values.items()}


def _take_changed(target: dict[str, Any], fresh: dict[str, Any], donors: dict[str, str]) -> None:
    """What began equal is not a parameter that changed, and may be state, such as a step count."""
    target.update({key: value for key, value in fresh.items() if repr(value) != donors.get(key)})


def _base_rate(group: dict[str, Any]) -> float:
    return float(group.get("initial_lr", group.get("lr") or 0))


def _can_replay(scheduler: Any) -> bool:
    kinds = torch.optim.lr_scheduler
    is_torchs = isinstance(scheduler, getattr(kinds, "LRScheduler", kinds._LRScheduler))
    return is_torchs and not isinstance(scheduler, kinds.ReduceLROnPlateau)


class Fresh:
    """An optimizer and its schedulers, as the script has built them from this trial's parameters."""

    def __init__(self, optimizer: Any, schedulers: list[Any]) -> None:
        self._optimizer, self._schedulers = optimizer, schedulers
        self._groups = [_settings(group) for group in optimizer.param_groups]
        self._states = [copy.deepcopy(scheduler.state_dict()) for scheduler in schedulers]

    def describe(self) -> dict[str, Any]:
        """Stored with each checkpoint."""
        return {
            "kind": type(getattr(self._optimizer, "optimizer", self._optimizer)).__name__,
            "groups": [_as_text(group) for group in self._groups],
            "rates": [_base_rate(group) for group in self._groups],
            "schedulers": [_as_text(state) for state in self._states],
        }

    def obstacle(self, donors: dict[str, Any]) -> str | None:
        own = self.describe()
        if own["kind"] != donors["kind"]:
            return f"the optimizer is {own['kind']}, and the checkpoint's is {donors['kind']}"
        if [len(own[part]) for part in ("groups", "schedulers")] != [len(donors[p]) for p in ("groups", "schedulers")]:
            return "the checkpoint has another number of parameter groups or schedulers"
        return None

    def apply(self, donors: dict[str, Any], rescale: Callable[[int], int]) -> str | None:
        """Call it after the load. Returns an obstacle, if any. `rescale` converts a scheduler's count of steps."""
        groups = self._optimizer.param_groups
        if len(groups) != len(self._groups):
            is_same = self.describe()["groups"] == donors["groups"]
            return None if is_same else "parameter groups were added to the optimizer during training"
        replays = bool(self._schedulers) and all(map(_can_replay, self._schedulers))
        for group, fresh, texts, rate in zip(groups, self._groups, donors["groups"], donors["rates"]):
            loaded = group.get("lr")
            _take_changed(group, fresh, texts)
            if replays or loaded is None or repr(loaded) == texts.get("lr") or not rate:
                group["lr"] = fresh.get("lr")
            else:
                group["lr"] = loaded * _base_rate(fresh) / rate
        for scheduler, fresh, texts in zip(self._schedulers, self._states, donors["schedulers"]):
            if replays:
                _replay(scheduler, fresh, rescale(scheduler.last_epoch))
            else:
                state = scheduler.state_dict()
                _take_changed(state, fresh, texts)
                scheduler.load_state_dict(state)
        return None


def _replay(scheduler: Any, fresh: dict[str, Any], steps: int) -> None:
    """Brings it to where a run with these parameters from the start would be."""
    scheduler.load_state_dict(copy.deepcopy(fresh))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(steps - scheduler.last_epoch):
            scheduler.step()
