"""Ray's `Tuner`."""

from __future__ import annotations

from typing import Any

from .._command import note, tell
from .._errors import TuneletError
from .._session import Search, Session
from . import core, places, plan
from .analysis import ExperimentAnalysis
from .configs import RunConfig, TuneConfig
from .follower import Follower
from .results import ResultGrid

TuneError = TuneletError
# Ray returns its results after these.
_TRIALS_FAILED = ("TooManyFailures", "NoResult")


def analysis_of(session: Session, listeners: Any) -> ExperimentAnalysis:
    follower = Follower(session, listeners)
    ended = follower.run()
    if ended.get("phase") == "Failed" and ended.get("reason") not in _TRIALS_FAILED:
        raise TuneletError(f"{ended.get('reason')}: {ended.get('message')}")
    errors = [trial.error for trial in follower.trials.values() if trial.error]
    if errors:
        first = str(errors[0]).splitlines()[0]
        tell(f"warning: {len(errors)} of {len(follower.trials)} trials failed. The first was {first}")
    return ExperimentAnalysis.of(session, follower)


def restored(name: str, trainable: Any, retry_failed: bool) -> Search:
    return Search(
        core.resolve(trainable), {}, name, named=True, mode="restore", retry_failed=retry_failed, steps="live"
    )


class Tuner:
    def __init__(
        self,
        trainable: Any = None,
        *,
        param_space: dict[str, Any] | None = None,
        tune_config: TuneConfig | None = None,
        run_config: RunConfig | None = None,
    ) -> None:
        self._trainable, self._config = trainable, param_space or {}
        self._tune, self._run = tune_config or TuneConfig(), run_config or RunConfig()
        self._restored: Search | None = None
        self._results: ResultGrid | None = None

    @classmethod
    def can_restore(cls, path: Any, storage_filesystem: Any = None) -> bool:
        return places.find(path) is not None

    @classmethod
    def restore(
        cls,
        path: Any,
        trainable: Any,
        resume_unfinished: bool = True,
        resume_errored: bool = False,
        restart_errored: bool = False,
        param_space: dict[str, Any] | None = None,
    ) -> Tuner:
        """The stored search space stays in use, with its objects, so `param_space` is not needed."""
        if not resume_unfinished:
            raise TuneletError("resume_unfinished=False cannot be carried over; get_results() reads without running")
        if restart_errored:
            note("restart_errored runs each failed trial again from its checkpoint, if it has one")
        tuner = cls(trainable)
        tuner._restored = restored(places.existing(path), trainable, resume_errored or restart_errored)
        return tuner

    def fit(self) -> ResultGrid:
        if self._restored:
            analysis = analysis_of(Session(self._restored), None)
        else:
            search, listeners = plan.search_for(self._trainable, self._config, self._tune, self._run)
            analysis = analysis_of(
                Session(search, places.place_for(self._run.storage_path or self._run.local_dir)), listeners
            )
        self._results = ResultGrid(analysis)
        if self._results.errors and str(getattr(self._run.failure_config, "fail_fast", "")).lower() == "raise":
            raise self._results.errors[0]
        return self._results

    def get_results(self) -> ResultGrid:
        if self._results is None and self._restored:
            session = Session(Search(None, {}, self._restored.name, named=True, mode="read"))
            self._results = ResultGrid(analysis_of(session, None))
        if self._results is None:
            raise RuntimeError("there are no results before fit() or Tuner.restore()")
        return self._results
