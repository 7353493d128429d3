"""Ray's `Trial`, kept up to date from the command line's events."""

from __future__ import annotations

import copy
from datetime import datetime
from typing import Any, Callable

from tunelet_host.ray_checkpoint import Checkpoint

from .. import _configs
from .._errors import TuneletError
from .._session import Event, Session

# Ray lets a trial with a NaN run to its end, so that is no error.
_STATUS = {"Pending": "PENDING", "Running": "RUNNING", "Paused": "PAUSED", "Failed": "ERROR"}
_NO_ERROR = ("Diverged", "NoResultAfterExploit")


class Metrics(dict):  # type: ignore[type-arg]
    """Stored names are joined with `/`. A group is found under its own name too, as it was reported."""

    def __missing__(self, key: Any) -> Metrics:
        prefix = f"{key}/"
        group = Metrics({name[len(prefix) :]: value for name, value in self.items() if name.startswith(prefix)})
        if not group:
            raise KeyError(key)
        return group

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or any(name.startswith(f"{key}/") for name in self)

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class _Fetched(Checkpoint):
    """A cluster's checkpoint is downloaded when it is first used."""

    def __init__(self, source: str, fetch: Callable[[str], str]) -> None:
        self._source, self._fetch, self.filesystem = source, fetch, None

    @property
    def path(self) -> str:  # type: ignore[override]
        return self._fetch(self._source)

    def __repr__(self) -> str:
        return f"Checkpoint(path={self._source})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fetched) and other._source == self._source

    def __hash__(self) -> int:
        return hash(self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        return Checkpoint, (self.path,)


class Trial:
    PENDING, RUNNING, PAUSED, TERMINATED, ERROR = "PENDING", "RUNNING", "PAUSED", "TERMINATED", "ERROR"

    def __init__(self, event: Event, session: Session) -> None:
        self._session = session
        self.trial_id: str = event["trial"]
        self.trainable_name: str = session.space["trainable"]
        self.experiment_tag = str(event["number"])
        self.custom_trial_name: str | None = None
        self.status = self.PENDING
        self.results: list[Metrics] = []
        self.error: TuneletError | None = None
        self._parameters: Any = None
        self._set_parameters(event["parameters"])
        self._log_dir = ""
        # For each result: where its checkpoint is, if it has one.
        self._places: list[str] = []
        self._listed: set[str] = set()
        self._scored: str | None = None

    def __repr__(self) -> str:
        return self.custom_trial_name or self.trial_id

    def _set_parameters(self, parameters: dict[str, Any]) -> None:
        if parameters != self._parameters:
            self._parameters = self.evaluated_params = parameters
            self.config = _configs.build(self._session.space["tree"], parameters.__getitem__)

    def on_step(self, event: Event) -> Metrics:
        """The result, which the caller adds once the callbacks have seen it."""
        self._set_parameters(event["parameters"])
        self._places.append(event["checkpoint"])
        at = datetime.fromisoformat(event["time"].replace("Z", "+00:00")).astimezone()
        added = {"timestamp": int(at.timestamp()), "date": f"{at:%Y-%m-%d_%H-%M-%S}", "trial_id": self.trial_id}
        return Metrics({**added, **event["metrics"], "experiment_tag": self.experiment_tag, "config": self.config})

    def on_change(self, event: Event) -> None:
        is_error = event["phase"] == "Failed" and event.get("reason") not in _NO_ERROR
        self.status = (
            self.TERMINATED
            if event["phase"] == "Failed" and not is_error
            else _STATUS.get(event["phase"], self.TERMINATED)
        )
        self.error = (
            TuneletError(f"{self.trial_id}: {event.get('reason')}: {event.get('message')}") if is_error else None
        )
        self._log_dir, self._listed, self._scored = (
            event.get("logDir") or "",
            set(event["checkpoints"]),
            event.get("checkpoint"),
        )
        if self.status == self.TERMINATED and self.results:
            self.results[-1]["done"] = True

    def is_finished(self) -> bool:
        return self.status in (self.TERMINATED, self.ERROR)

    @property
    def last_result(self) -> Metrics:
        return self.results[-1] if self.results else Metrics({"trial_id": self.trial_id, "config": self.config})

    @property
    def path(self) -> str:
        return self._session.local_copy(self._log_dir) if self._log_dir else ""

    local_path = logdir = path

    def listed_checkpoints(self) -> set[str]:
        return self._listed

    def checkpoint_at(self, place: str) -> Checkpoint:
        return _Fetched(place, self._session.local_copy)

    def checkpoints(self) -> list[tuple[Checkpoint, Metrics]]:
        """Oldest first. A status lists only the latest, so the others are known from the settings."""
        keeps_all, every = self._session.space["keepsAll"], self._session.space["every"]

        def is_kept(place: str, result: Metrics) -> bool:
            was_saved = result.get("should_checkpoint") or (every and result["training_iteration"] % every == 0)
            return place in self._listed or bool(keeps_all and was_saved and self._listed)

        pairs = zip(self._places, self.results)
        return [(self.checkpoint_at(place), result) for place, result in pairs if is_kept(place, result)]

    @property
    def checkpoint(self) -> Checkpoint | None:
        kept = self.checkpoints()
        return kept[-1][0] if kept else self.checkpoint_at(self._scored) if self._scored else None

    def has_checkpoint(self) -> bool:
        return self.checkpoint is not None

    def __deepcopy__(self, _memo: Any) -> Trial:
        return copy.copy(self)
