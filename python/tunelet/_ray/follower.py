"""Follows a running experiment for a Ray driver: its trials, its callbacks and its stoppers."""

from __future__ import annotations

import contextlib
import pickle
from typing import Any

from .._command import tell
from .._session import Event, Session
from .callbacks import Callback
from .stoppers import Stopper
from .trials import Trial


class Follower:
    def __init__(self, session: Session, listeners: dict[str, Any] | None) -> None:
        """Without `listeners`, those that were stored with the experiment are used."""
        self.trials: dict[int, Trial] = {}
        self._session, self._listeners = session, listeners
        self._in_order: list[Trial] = []
        self._callbacks: list[Callback] = []
        self._stoppers: list[Stopper] = []
        self._started: set[Trial] = set()
        self._meant_to_stop: set[Trial] = set()
        self._warned: set[str] = set()
        self._events = 0
        self._is_stopping = False

    def run(self) -> Event:
        ended = self._session.run(self._on_event)
        self._in_order[:] = [trial for _, trial in sorted(self.trials.items())]
        for trial in self._in_order if self._is_stopping else []:
            if not trial.is_finished():
                trial.status = Trial.TERMINATED
                self._call("on_trial_complete", trial=trial)
        for callback in self._callbacks:
            callback.on_experiment_end(trials=self._in_order)
        return ended

    def _on_event(self, event: Event) -> None:
        if event["type"] == "opened":
            return self._on_opened(event)
        self._events += 1
        self._call("on_step_begin")
        trial = self.trials.get(event["number"]) or self._add(event)
        if trial not in self._started and event.get("phase") != "Pending":
            self._started.add(trial)
            trial.status = Trial.RUNNING
            self._call("on_trial_start", trial=trial)
        (self._on_step if event["type"] == "step" else self._on_change)(trial, event)
        self._call("on_step_end")
        if not self._is_stopping and any(stopper.stop_all() for stopper in self._stoppers):
            self._is_stopping = True
            self._session.stop()
        return None

    def _on_opened(self, event: Event) -> None:
        stored = self._session.space["listeners"]
        if self._listeners is None and self._session.search.mode != "read":
            with contextlib.suppress(Exception):
                self._listeners = pickle.loads(stored)
            if self._listeners is None:
                self._warn("listeners", "the callbacks could not be stored with the experiment, so they are not called")
        self._listeners = self._listeners or {}
        self._callbacks, self._stoppers = self._listeners.get("callbacks", []), self._listeners.get("stoppers", [])
        for callback in self._callbacks:
            callback.setup(
                stop=None, num_samples=self._session.space["samples"], total_num_samples=event.get("planned")
            )

    def _add(self, event: Event) -> Trial:
        trial = self.trials[event["number"]] = Trial(event, self._session)
        self._in_order.append(trial)
        namer = (self._listeners or {}).get("namer")
        trial.custom_trial_name = namer(trial) if namer else None
        return trial

    def _on_step(self, trial: Trial, event: Event) -> None:
        result = trial.on_step(event)
        if not trial.results:
            for name in self._session.space["watched"]:
                if name not in result:
                    self._warn(
                        name, f"{trial}'s first result has no {name}, which stop names; it has {', '.join(result)}"
                    )
        if trial in self._meant_to_stop and not self._is_stopping:
            self._warn(
                "stopper",
                f"the stopper would have ended {trial}, which went on: in a trial, it sees only that trial's results",
            )
        if any([stopper(trial.trial_id, result) for stopper in self._stoppers]):  # noqa: C419 - each sees every result
            self._meant_to_stop.add(trial)
        before = {name: result.get(name) for name in ("done", "should_checkpoint")} if self._callbacks else {}
        self._call("on_trial_result", trial=trial, result=result)
        for name, value in before.items():
            if result.get(name) != value:
                self._warn(name, f"a callback set {name} in a result, which has no effect; set it in the trainable")
                result[name] = value
        trial.results.append(result)

    def _on_change(self, trial: Trial, event: Event) -> None:
        status, known = trial.status, trial.listed_checkpoints()
        trial.on_change(event)
        if event.get("reason") == "Diverged":
            self._warn(
                "diverged", f"{trial} was ended at an objective of NaN or infinity, where Ray lets a trial go on"
            )
        for place in (each for each in event["checkpoints"] if each not in known):
            self._call("on_checkpoint", trial=trial, checkpoint=trial.checkpoint_at(place))
            self._call("on_trial_save", trial=trial)
        if trial.status != status and trial.is_finished():
            self._call("on_trial_error" if trial.error else "on_trial_complete", trial=trial)

    def _call(self, method: str, **arguments: Any) -> None:
        for callback in self._callbacks:
            getattr(callback, method)(iteration=self._events, trials=self._in_order, **arguments)

    def _warn(self, key: str, text: str) -> None:
        if key not in self._warned:
            self._warned.add(key)
            tell(f"warning: {text}")
