"""Driving an Optuna objective: a function that takes a `trial`, and returns one value for each objective."""

from __future__ import annotations

import os
from threading import RLock
from time import perf_counter

from tunelet._import_hooks import after_import

from . import wandb_runs
from .errors import InvalidResult, InvalidTrainable
from .functions import FunctionDriver, Unwind
from .loader import load
from .optuna_trial import Trial, is_pruned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from .channel import Message


class OptunaDriver(FunctionDriver):
    def __init__(self, target: str, exchange: Callable[[Message], Message | None]) -> None:
        """`exchange` sends a reply, and returns the runner's next `step`, or None if it wants no more."""
        # Its relative paths were written for the program's folder.
        os.environ.setdefault("RAY_CHDIR_TO_TRIAL_DIR", "0")
        super().__init__(_load_objective(target), self._tell_runner)
        self.capabilities["canSave"] = False
        self.lock = RLock()
        self._exchange = exchange

    def start(self, request: Message) -> bool:
        self._start = request
        self.is_told_to_prune = self.is_pruned_by_force = False
        self._pruned: str | None = None
        return super().start(request)

    def step(self) -> Message | None:
        reply = super().step()
        if reply is None:
            return None
        if self._pruned is not None or self.is_pruned_by_force:
            return {"type": "finished", "pruned": self._pruned or ""}
        return {**reply, "undecidable": True} if reply["type"] == "result" else reply

    def _call(self) -> Any:
        try:
            returned = self._function(Trial(self, self._start))
        except Exception as error:
            if not is_pruned(error):
                raise
            self._pruned = str(error)
            return None
        if self._unwinding or self.is_pruned_by_force:
            return None
        return _named_values(returned, [objective["metric"] for objective in self._start["optuna"]["objectives"]])

    def send_result(self, metrics: Message, undecidable: bool) -> None:
        with self.lock:
            self.tell({**self._result(metrics, "trial.report()"), "undecidable": undecidable})
            self._resumed = perf_counter()

    def tell(self, reply: Message) -> None:
        if os.getpid() != self._pid:
            raise RuntimeError("an Optuna trial works only in the objective's own process, not in its children")
        with self.lock:
            if not self._unwinding:
                try:
                    self._unwinding = not self._tell_runner(reply)
                except Exception as error:
                    # Raised in the objective it could be caught there, and the runner would get no answer.
                    self._failure, self._unwinding = error, True
            if self._unwinding:
                raise Unwind

    def _tell_runner(self, reply: Message) -> bool:
        request = self._exchange(reply)
        if request is not None and request.get("prune"):
            self.is_told_to_prune = True
        return request is not None


def _named_values(returned: Any, metrics: list[str]) -> dict[str, float]:
    values = list(returned) if isinstance(returned, (list, tuple)) else [returned]
    if len(values) == len(metrics) and not any(isinstance(value, (str, bytes)) for value in values):
        try:
            return {metric: float(value) for metric, value in zip(metrics, values)}
        except (TypeError, ValueError, RuntimeError):
            pass
    wanted = "a number" if len(metrics) == 1 else f"{len(metrics)} numbers"
    raise InvalidResult(f"the objective returned {returned!r:.200}, but must return {wanted}: {', '.join(metrics)}")


def _load_objective(target: str) -> Any:
    importing = True

    def guard(optuna: Any) -> None:
        optimize = optuna.Study.optimize

        def guarded(*args: Any, **kwargs: Any) -> Any:
            if importing:
                raise InvalidTrainable(
                    "the module calls study.optimize() while it is imported, so each trial would run a whole study. "
                    'Put that call under `if __name__ == "__main__":`, or run the script with `tunelet exec`'
                )
            return optimize(*args, **kwargs)

        optuna.Study.optimize = guarded

    after_import("optuna", guard)
    objective = load(target)
    importing = False
    wandb_runs.on_imported()
    if isinstance(objective, type):
        raise InvalidTrainable(f"{target} is a class, but style optuna needs a function, or an object with __call__")
    return objective
