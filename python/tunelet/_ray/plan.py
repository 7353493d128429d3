"""Turns a `Tuner`'s arguments into a search. Whatever cannot be carried over is refused here, before a trial starts."""

from __future__ import annotations

import contextlib
import math
import re
from typing import Any

from .. import _objects
from .._command import note
from .._domains import generator
from .._errors import TuneletError
from .._session import Search
from .._space import describe
from . import core, search_space, variants
from .callbacks import Callback
from .configs import CheckpointConfig, FailureConfig, RunConfig, TuneConfig
from .recorded import checked
from .schedulers import RESULT_COUNT, FIFOScheduler, Scheduler, create_scheduler
from .searchers import BasicVariantGenerator, ConcurrencyLimiter, Searcher, create_searcher
from .stoppers import Conditions, seconds_in

_MAX_RETRIES = 1000
_MAX_KEPT = 32


def search_for(trainable: Any, config: dict[str, Any], tune: TuneConfig, run: RunConfig) -> tuple[Search, Any]:
    """Also returns what listens in the driver."""
    trainable = core.resolve(trainable)
    if not isinstance(config, dict):
        raise TuneletError(f"param_space must be a dict, not a {type(config).__name__}")
    if run.storage_filesystem is not None:
        raise TuneletError("storage_filesystem cannot be carried over; use a folder, or the volume that --on names")
    if tune.trial_dirname_creator:
        note("trial_dirname_creator is not used; each trial's folder is named by its number")
    scheduler = create_scheduler(tune.scheduler) if isinstance(tune.scheduler, str) else tune.scheduler
    scheduler = checked(scheduler or FIFOScheduler(), Scheduler, "scheduler")
    searcher, at_most = _searcher(tune)
    conditions = Conditions(run.stop)
    listeners = {"callbacks": _callbacks(run), "stoppers": conditions.stoppers, "namer": tune.trial_name_creator}

    objectives = _objectives(tune, searcher, scheduler)
    planned = search_space.plan(config, searcher, tune.num_samples, scheduler.mutations())
    iterations, rules = _ends(conditions, scheduler)
    checkpoints = _checkpoints(run.checkpoint_config or CheckpointConfig(), trainable, scheduler, objectives)
    spec = {
        "objectives": objectives,
        "progress": scheduler.progress(),
        "scheduler": scheduler.fields(planned.mutate),
        "budget": {"trials": planned.trials, **iterations, **_duration(tune, conditions), **_failures(run)},
        "stop": rules,
        "checkpoints": checkpoints,
        "workers": {"reuse": "Process" if tune.reuse_actors else "Pod"},
    }
    name = getattr(getattr(trainable, "func", trainable), "__name__", type(trainable).__name__)
    space = {
        "tree": planned.space.tree,
        "trainable": name,
        "metric": tune.metric or ("_metric" if tune.mode else None),
        "mode": tune.mode,
        "samples": tune.num_samples,
        "watched": list(conditions.at_least),
        "keepsAll": checkpoints["keep"] == 0,
        "every": checkpoints.get("every") if scheduler.progress() is None else None,
        "listeners": _pickled(listeners),
    }
    domains = [{**vars(domain), "func": None} for domain in variants.all_domains(config)]
    search = Search(
        trainable,
        {
            key: value
            for key, value in {**spec, "parameters": planned.space.parameters, "search": planned.search}.items()
            if value
        },
        name=run.name or re.sub(r"\W", "", name) or "tune",
        named=bool(run.name),
        space=space,
        identity=re.sub(r"ObjectRef\(\w+\)", "", describe([run.name, config, domains, spec, searcher.algorithm])),
        stoppers=conditions.in_trials(),
        needs={**_needs(trainable, config), **({"atMost": at_most} if at_most else {})},
        env=core.variables(),
        steps="live" if listeners["callbacks"] or conditions.stoppers else "end",
        quiet=run.verbose in (0, False),
    )
    return search, listeners


def _searcher(tune: TuneConfig) -> tuple[Searcher, int]:
    searcher = create_searcher(tune.search_alg) if isinstance(tune.search_alg, str) else tune.search_alg
    limits = [tune.max_concurrent_trials]
    while isinstance(searcher, ConcurrencyLimiter):
        limits.append(searcher.max_concurrent)
        searcher = searcher.searcher
    known = checked(searcher or BasicVariantGenerator(), Searcher, "searcher")
    return known, min(filter(None, [*limits, known.max_concurrent]), default=0)


def _callbacks(run: RunConfig) -> list[Callback]:
    for callback in run.callbacks or []:
        if not isinstance(callback, Callback):
            raise TuneletError(f"the callback {type(callback).__name__} cannot be carried over; log from the trainable")
    return list(run.callbacks or [])


def _pickled(value: Any) -> bytes | None:
    """A callback with an open file still works in this run."""
    pickler = _objects.cloudpickle()
    with contextlib.suppress(Exception):
        data = bytes(pickler.dumps(value))
        return data if len(data) < _objects.MIB else None
    return None


def _objectives(tune: TuneConfig, searcher: Searcher, scheduler: Scheduler) -> list[dict[str, Any]]:
    def as_list(value: Any) -> list[Any]:
        return list(value) if isinstance(value, (list, tuple)) else [value] if value else []

    def agreed(what: str) -> list[Any]:
        given = [each for each in (as_list(getattr(part, what)) for part in (searcher, tune, scheduler)) if each]
        if len({each[0] for each in given}) > 1:
            raise TuneletError(
                f"the searcher, TuneConfig and the scheduler must have one {what}, not {describe(given)}"
            )
        return given[0] if given else []

    metrics, modes = agreed("metric"), agreed("mode")
    is_needed = not isinstance(scheduler, FIFOScheduler) or searcher.algorithm != "random"
    if not modes and is_needed:
        raise TuneletError("a scheduler or a searcher needs a metric and a mode; set them in TuneConfig")
    return [{"metric": metric, "mode": mode} for metric, mode in zip(metrics or ["_metric"], modes)]


def _ends(conditions: Conditions, scheduler: Scheduler) -> tuple[dict[str, int], list[dict[str, Any]]]:
    """`budget.iterations`, and the stop rules."""
    bounds = dict(conditions.at_least)
    limit = scheduler.max_t
    if limit is None:
        limit = bounds.pop(RESULT_COUNT, None) if scheduler.progress() is None else None
    elif not scheduler.stop_last_trials and bounds.get(scheduler.time_attr, math.inf) > limit:
        raise TuneletError("stop_last_trials=False cannot be carried over, since no trial trains past max_t here")
    rules = [{"metric": metric, "atLeast": bound} for metric, bound in bounds.items()]
    return {} if limit is None else {"iterations": min(10**9, max(1, scheduler.iterations(limit)))}, rules


def _duration(tune: TuneConfig, conditions: Conditions) -> dict[str, str]:
    limits = conditions.durations + ([seconds_in(tune.time_budget_s)] if tune.time_budget_s else [])
    return {"duration": f"{math.ceil(min(limits))}s"} if limits else {}


def _failures(run: RunConfig) -> dict[str, int]:
    given = run.failure_config or FailureConfig()
    retries = _MAX_RETRIES if given.max_failures < 0 else min(given.max_failures, _MAX_RETRIES)
    return {"retries": retries, "maxFailedTrials": 0 if given.fail_fast else search_space.MAX_TRIALS}


def _checkpoints(
    given: CheckpointConfig, trainable: Any, scheduler: Scheduler, objectives: list[Any]
) -> dict[str, Any]:
    keep = given.num_to_keep or 0
    score = {"metric": given.checkpoint_score_attribute, "mode": given.checkpoint_score_order}
    if keep and (keep > _MAX_KEPT or (score["metric"] not in (None, RESULT_COUNT) and score not in objectives[:1])):
        note(f"all checkpoints are kept: Tunelet can keep at most {_MAX_KEPT}, and ranks them only by the objective")
        keep = 0
    every = given.checkpoint_frequency
    if every and scheduler.progress():
        note(f"checkpoint_frequency is not used with the time_attr {scheduler.time_attr}; it saves every 10 minutes")
        every = 0
    # Otherwise Tunelet also saves a class at its end and at its best.
    only_as_asked = {"atEnd": False, "keepBest": bool(keep)} if given.checkpoint_at_end is False else {}
    # These are Tunelet's own saves, which Ray would not have made.
    if not given.num_to_keep and isinstance(trainable, type) and not every:
        return {"keep": 2, **only_as_asked}
    return {"keep": keep, **only_as_asked, **({"every": every} if every else {})}


def _needs(trainable: Any, config: dict[str, Any]) -> dict[str, float]:
    resources = getattr(trainable, core.RESOURCES, None)
    if resources is None and hasattr(trainable, "default_resource_request"):
        resources = trainable.default_resource_request(next(variants.drawn(config, generator())))
    return {**core.needs_of(resources), "machineCpus": core.cluster_resources().get("CPU", 1)}
