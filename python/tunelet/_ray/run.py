"""`tune.run`, which has the settings of a `Tuner` under other names."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from .._errors import TuneletError
from .._session import Session
from . import core, places, plan
from .analysis import ExperimentAnalysis
from .configs import CheckpointConfig, FailureConfig, RunConfig, TuneConfig
from .tuner import analysis_of, restored

_CHECKPOINT_NAMES = {
    "keep_checkpoints_num": "num_to_keep",
    "checkpoint_score_attr": "checkpoint_score_attribute",
    "checkpoint_freq": "checkpoint_frequency",
    "checkpoint_at_end": "checkpoint_at_end",
}


def run(
    run_or_experiment: Any,
    *,
    config: dict[str, Any] | None = None,
    resources_per_trial: Any = None,
    restore: Any = None,
    resume: Any = None,
    raise_on_failed_trial: bool = True,
    **options: Any,
) -> ExperimentAnalysis:
    trainable = core.resolve(run_or_experiment)
    if resources_per_trial:
        trainable = core.with_resources(trainable, resources_per_trial)
    tune, settings = _configs(options)
    place = places.place_for(settings.storage_path or settings.local_dir)
    search, listeners = plan.search_for(trainable, config or {}, tune, settings)
    if restore:
        search.spec["checkpoints"]["from"] = os.path.abspath(getattr(restore, "path", restore))
    if resume:
        path = os.path.join(place["dir"], search.name)
        name = places.find(path) if str(resume).startswith("AUTO") else places.existing(path)
        search = restored(name, trainable, "ERRORED" in str(resume)) if name else search
    analysis = analysis_of(Session(search, place), listeners)
    failed = [trial for trial in analysis.trials if trial.error]
    if failed and raise_on_failed_trial:
        raise TuneletError(f"Trials did not complete: {failed}. The first was {failed[0].error}")
    return analysis


def _configs(options: dict[str, Any]) -> tuple[TuneConfig, RunConfig]:
    def take(kind: Any) -> dict[str, Any]:
        return {each.name: options.pop(each.name) for each in dataclasses.fields(kind) if each.name in options}

    given = options.pop("checkpoint_config", None) or {}
    checkpoints = dict(given if isinstance(given, dict) else vars(given))
    checkpoints.update({new: options.pop(old) for old, new in _CHECKPOINT_NAMES.items() if old in options})
    score = checkpoints.get("checkpoint_score_attribute") or ""
    if score.startswith("min-"):
        checkpoints.update(checkpoint_score_attribute=score[len("min-") :], checkpoint_score_order="min")
    tune, failures = TuneConfig(**take(TuneConfig)), FailureConfig(**take(FailureConfig))
    settings = RunConfig(**take(RunConfig), failure_config=failures, checkpoint_config=CheckpointConfig(**checkpoints))
    unknown = [name for name, value in options.items() if value is not None]
    if unknown:
        raise TuneletError(f"tune.run's {', '.join(unknown)} cannot be carried over")
    return tune, settings
