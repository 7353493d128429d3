"""What a framework's checkpoint has to carry, so that a trial that loads it trains with its own parameters."""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any, Callable, NoReturn

from .. import _protocol
from .constants import Constants
from .optimizers import Fresh

_FILE = "tunelet.json"
_has_trained = False


def _flat(config: Any, name: str = "") -> dict[str, Any]:
    if not isinstance(config, dict):
        return {name[1:]: config}
    return {path: value for key, item in config.items() for path, value in _flat(item, f"{name}/{key}").items()}


def claim_the_run(call: str) -> None:
    global _has_trained
    if _has_trained:
        _protocol.refuse(
            f"The script calls {call} twice, but Tunelet's callback follows one run. Remove trainable.framework."
        )
    _has_trained = True


def require_every_pod(processes: int, solution: str) -> None:
    if processes < _protocol.pods():
        _protocol.refuse(
            f"The trial has {_protocol.pods()} pods, but the script would train alone in each of them. {solution}"
        )


class Handover:
    def __init__(self) -> None:
        self.folder = _protocol.resume_folder()
        self._config = _flat(_protocol.config())
        self.saved: dict[str, Any] = {}
        if self.folder:
            if not os.path.exists(os.path.join(self.folder, _FILE)):
                _protocol.refuse(f"{self.folder} has no {_FILE}, so Tunelet's callback did not write it.")
            with open(os.path.join(self.folder, _FILE), encoding="utf-8") as file:
                self.saved = json.load(file)
        before = self.saved.get("config", self._config)
        # The parameters that differ from those of the checkpoint.
        self.changed = sorted(n for n in {*before, *self._config} if repr(before.get(n)) != repr(self._config.get(n)))
        # The metrics that training has reported. A later evaluation of another model must not replace them.
        self.reported: set[str] = set(self.saved.get("reported", ()))
        self._constants: Constants | None = None
        self._optimizers: list[Fresh] = []
        self._own: dict[str, Any] = {}

    def refuse(self, obstacle: str) -> NoReturn:
        _protocol.refuse(
            f"The checkpoint cannot be continued with a new {', '.join(self.changed)}: {obstacle}. "
            "Take the parameter that causes this out of the scheduler's mutate."
        )

    def explain(self, error: Exception) -> None:
        """For an error before training began."""
        if self.changed and any(word in str(error) for word in ("state_dict", "size mismatch", "parameter group")):
            self.refuse(f"it does not fit the model ({' '.join(str(error).split())[:300]})")

    def before_model_loads(self, model: Any, others: list[Any]) -> None:
        self._constants = Constants(model, others)
        self._own["constants"] = self._constants.digests

    def before_optimizers_load(self, model: Any, optimizers: list[tuple[Any, list[Any]]]) -> None:
        shapes = [(name, list(each.shape)) for name, each in model.named_parameters()]
        self._optimizers = [Fresh(optimizer, schedulers) for optimizer, schedulers in optimizers]
        self._own["shapes"] = hashlib.sha256(json.dumps(shapes).encode()).hexdigest()
        self._own["optimizers"] = [each.describe() for each in self._optimizers]
        if not self.changed:
            return
        if self._own["shapes"] != self.saved["shapes"] or len(optimizers) != len(self.saved["optimizers"]):
            self.refuse("the model has another shape")
        for fresh, donors in zip(self._optimizers, self.saved["optimizers"]):
            if obstacle := fresh.obstacle(donors):
                self.refuse(obstacle)

    def after_load(self, rescale: Callable[[int], int]) -> None:
        for fresh, donors in zip(self._optimizers, self.saved["optimizers"]) if self.changed else ():
            if obstacle := fresh.apply(donors, rescale):
                self.refuse(obstacle)
        left = self._constants.apply(self.saved["constants"]) if self.changed and self._constants else []
        if left:
            _protocol.warn(
                f"The buffers {', '.join(left[:5])} keep the checkpoint's values. If they are computed from "
                f"{', '.join(self.changed)}, that change is not in force: register them with persistent=False."
            )
        self._constants, self._optimizers = None, []

    def send(self, metrics: dict[str, Any], clock: dict[str, float] | None, leads: bool) -> None:
        """Without `clock`, training is over."""
        new = metrics if clock else {name: value for name, value in metrics.items() if name not in self.reported}
        self.reported.update(metrics, clock or ())
        if new and leads:
            _protocol.send({**new, **(clock or {})})

    def write(self, folder: str, **further: Any) -> None:
        with open(os.path.join(folder, _FILE), "w", encoding="utf-8") as file:
            json.dump({"config": self._config, "reported": sorted(self.reported), **self._own, **further}, file)
