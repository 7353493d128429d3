"""What takes the place of `Study.optimize`."""

from __future__ import annotations

import math
import os
from typing import Any, Callable, Iterable

from tunelet_host.optuna_distributions import as_json

from .._command import tell
from .._errors import TuneletError
from .._session import Search, Session, ask, default_place
from .._space import describe
from . import settings, shared_state
from .objective import Objective
from .recorder import ORIGIN, Recorder, settings_of

_MAX_TRIALS = 100_000


def optimize(
    study: Any,
    func: Callable[[Any], Any],
    n_trials: int | None = None,
    timeout: float | None = None,
    n_jobs: int = 1,
    catch: Any = (),
    callbacks: Iterable[Callable[..., None]] | None = None,
    gc_after_trial: bool = False,
    show_progress_bar: bool = False,
) -> None:
    if n_trials is not None and n_trials <= 0:
        return
    shared_state.check(func, study)
    trials = study.get_trials(deepcopy=False)
    waiting = [trial for trial in trials if trial.state.name == "WAITING"][:n_trials]
    spec = _spec(study, waiting, n_trials or _MAX_TRIALS, timeout, n_jobs)
    earlier = None if waiting or timeout else _run_to_continue(trials, settings_of(spec))
    known = [trial for trial in trials if _origin(trial).get("experiment") == earlier] if earlier else waiting
    unseen = sum(trial.state.is_finished() for trial in trials) - (len(known) if earlier else 0)
    if unseen:
        tell(f"warning: the search does not learn from {unseen} earlier trials of the study, which keeps them")

    objective = Objective(func, study, known, tuple(catch) if isinstance(catch, Iterable) else (catch,))
    is_named = not study.study_name.startswith("no-name-")
    search = Search(objective, spec, study.study_name if is_named else "study", named=is_named, steps="live")
    search.as_in_process = True
    search.identity = describe([search.name, len(trials), {**spec, "search": spec["search"]["algorithm"]}])
    if earlier:
        search.name, search.named, search.mode = earlier, True, "continue"
        spec["budget"]["trials"] = min(_MAX_TRIALS, len(known) + (n_trials or _MAX_TRIALS))
    session = Session(search)
    recorder = Recorder(study, session, known, list(callbacks or []))
    study._stop_flag, study._thread_local.in_optimize_loop = False, True
    try:
        ended = session.run(recorder.on_event)
        recorder.finish()
    finally:
        study._thread_local.in_optimize_loop = False
    if recorder.error or (ended.get("phase") == "Failed" and ended.get("reason") != "NoResult"):
        raise TuneletError(recorder.error or ended.get("message"))


def _origin(trial: Any) -> dict[str, Any]:
    return dict(trial.system_attrs.get(ORIGIN, {}))


def _run_to_continue(trials: list[Any], wanted: str) -> str | None:
    """The experiment that ran the study's latest trial. Its search knows those trials."""
    origin = _origin(trials[-1]) if trials else {}
    place = default_place()
    if origin.get("continues") != wanted or os.path.isabs(origin["experiment"]) == ("on" in place):
        return None
    return (
        origin["experiment"] if ask({"type": "find", "place": place, "name": origin["experiment"]})["found"] else None
    )


def _spec(study: Any, waiting: list[Any], trials: int, timeout: float | None, n_jobs: int) -> dict[str, Any]:
    count = len(study.directions)
    names = study.metric_names or (["value"] if count == 1 else [f"value_{index}" for index in range(count)])
    modes = [direction.name[:3].lower() for direction in study.directions]
    fields = settings.search_fields(study.sampler)
    fields["search"]["initial"] = [as_json(trial.system_attrs.get("fixed_params", {})) for trial in waiting]
    budget = {
        "trials": trials,
        "parallel": os.cpu_count() if n_jobs < 0 else n_jobs,
        "retries": 0,
        "maxFailedTrials": 0,
    }
    return {
        "trainable": {"style": "optuna"},
        "objectives": [{"metric": name, "mode": mode} for name, mode in zip(names, modes)],
        "budget": {**budget, **({"duration": f"{math.ceil(timeout)}s"} if timeout else {})},
        "workers": {"reuse": "Process"},
        **fields,
        **settings.scheduler_fields(study),
    }
