"""Adds finished trials to the real `Study`, in the order of their numbers, so that `trial.number` means the same."""

from __future__ import annotations

import datetime
import hashlib
import importlib
import json
import math
import os
from typing import Any, Callable

from .. import _objects
from .._command import tell
from .._session import Event, Session
from .objective import PICKLE_FILE, PICKLED, Objective

# A system attribute: the experiment that ran the trial, and the settings with which a later `optimize` may continue it.
ORIGIN = "tunelet"


def settings_of(spec: dict[str, Any]) -> str:
    """A hash of what cannot change in an experiment."""
    fixed = [spec["search"]["algorithm"], spec["parameters"], spec["objectives"], spec.get("scheduler")]
    return hashlib.sha256(json.dumps(fixed).encode()).hexdigest()[:16]


class Recorder:
    def __init__(self, study: Any, session: Session, known: list[Any], callbacks: list[Callable[..., None]]) -> None:
        self.error: str | None = None
        self._optuna: Any = importlib.import_module("optuna")
        self._study, self._session, self._known, self._callbacks = study, session, known, callbacks
        self._metrics = [objective["metric"] for objective in session.search.spec["objectives"]]
        self._settings = settings_of(session.search.spec)
        self._next = sum(trial.state.is_finished() for trial in known)
        self._steps: dict[int, list[Event]] = {}
        self._finished: dict[int, Event] = {}
        self._is_stopped = self._has_warned = False

    def on_event(self, event: Event) -> None:
        if event["type"] == "opened" or event["number"] < self._next:
            return
        if event["type"] == "step":
            self._steps.setdefault(event["number"], []).append(event)
        elif event["phase"] in ("Succeeded", "Stopped", "Failed"):
            self._finished[event["number"]] = event
        while self._next in self._finished and not self._is_stopped:
            self._add_next()

    def finish(self) -> None:
        """A trial that was still running at the end leaves a gap, which counts as failed."""
        while self._finished and not self._is_stopped:
            self._add_next()

    def _add_next(self) -> None:
        index, self._next = self._next, self._next + 1
        event = self._finished.pop(index, {"phase": "Stopped", "parameters": {}})
        frozen = self._frozen(event, self._steps.pop(index, []))
        storage = self._study._storage
        if index < len(self._known):
            identifier = self._fill(self._known[index]._trial_id, frozen)
        else:
            identifier = storage.create_new_trial(self._study._study_id, template_trial=frozen)
        added = storage.get_trial(identifier)
        objective: Objective = self._session.search.trainable
        if added.number != objective.number_of(index) and not self._has_warned:
            self._has_warned = True
            tell(
                f"warning: a trial was added to the study during optimize(), and is not run. From here on the numbers "
                f"differ: the study's trial {added.number} had the trial.number {objective.number_of(index)}"
            )
        for callback in self._callbacks:
            callback(self._study, added)
        if self._study._stop_flag:
            self._is_stopped = True
            self._session.stop()

    def _fill(self, identifier: int, frozen: Any) -> int:
        """An enqueued trial is in the study already."""
        storage = self._study._storage
        storage.set_trial_state_values(identifier, self._optuna.trial.TrialState.RUNNING)
        for name, distribution in frozen.distributions.items():
            storage.set_trial_param(identifier, name, distribution.to_internal_repr(frozen.params[name]), distribution)
        for step, value in frozen.intermediate_values.items():
            storage.set_trial_intermediate_value(identifier, step, value)
        for name, value in frozen.user_attrs.items():
            storage.set_trial_user_attr(identifier, name, value)
        storage.set_trial_system_attr(identifier, ORIGIN, frozen.system_attrs[ORIGIN])
        storage.set_trial_state_values(identifier, frozen.state, frozen.values)
        return identifier

    def _frozen(self, event: Event, steps: list[Event]) -> Any:
        results = [step["metrics"] for step in steps if step["attempt"] == steps[-1]["attempt"]]
        first = self._metrics[0]
        reports = {r["step"]: float(r.get(first, r.get(f"{first} (not finite)"))) for r in results if "step" in r}
        returned = [float(r[name]) for r in results[-1:] if "step" not in r for name in self._metrics]
        state, values = "FAIL", None
        if returned and not any(map(math.isnan, returned)):
            state, values = "COMPLETE", returned
        elif event.get("reason") in ("Pruned", "Outperformed"):
            last = reports[max(reports)] if reports else math.nan
            state, values = "PRUNED", None if math.isnan(last) else [last]
        elif event["phase"] == "Failed" and not returned:
            self.error = self.error or f"{event['trial']} failed: {event.get('message') or event.get('reason')}"
        ended = datetime.datetime.now()
        if steps:
            ended = (
                datetime.datetime.fromisoformat(steps[-1]["time"].replace("Z", "+00:00"))
                .astimezone()
                .replace(tzinfo=None)
            )
        can_continue = self.error is None and "duration" not in self._session.search.spec["budget"]
        return self._optuna.trial.FrozenTrial(
            number=-1,
            trial_id=-1,
            state=self._optuna.trial.TrialState[state],
            value=None,
            values=values,
            datetime_start=ended - datetime.timedelta(seconds=event.get("seconds") or 0),
            datetime_complete=ended,
            system_attrs={ORIGIN: {"experiment": self._session.target, "continues": can_continue and self._settings}},
            intermediate_values=reports,
            **self._asked(event),
        )

    def _asked(self, event: Event) -> dict[str, Any]:
        attributes = event.get("attributes") or {}
        if PICKLED in attributes:
            return dict(_objects.load(os.path.join(self._session.local_copy(event["logDir"]), PICKLE_FILE)))
        module, params, distributions = self._optuna.distributions, {}, {}
        for parameter in event.get("space") or []:
            name = parameter["name"]
            params[name] = event["parameters"][name]
            if "choice" in parameter:
                distributions[name] = module.CategoricalDistribution(parameter["choice"])
                continue
            kind, real = (int, module.IntDistribution) if "int" in parameter else (float, module.FloatDistribution)
            bounds = parameter[kind.__name__]
            step = bounds.get("step", 1 if kind is int else None)
            params[name] = kind(params[name])
            distributions[name] = real(bounds["min"], bounds["max"], log=bounds["scale"] == "log", step=step)
        return {"params": params, "distributions": distributions, "user_attrs": attributes}
