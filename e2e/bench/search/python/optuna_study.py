"""One study of real Optuna on a task, in simulated time: an iteration takes the seconds that were recorded for it."""

from __future__ import annotations

import heapq
import math
from typing import Any

import optuna
from records import Run, Task
from space import suggest


def _pruner(name: str | None, task: Task) -> Any:
    if name == "HyperbandPruner":
        return optuna.pruners.HyperbandPruner(max_resource=task.iterations)
    return optuna.pruners.MedianPruner() if name == "MedianPruner" else optuna.pruners.NopPruner()


def run_study(
    task: Task, sampler: str, pruner: str | None, trainings: int, parallel: int, seed: int
) -> list[list[float]]:
    """For each trial that trained to its end: the iterations that the study had used by then, and its value.

    With a pruner the budget is the iterations of `trainings` full trials, and without one it is that many trials.
    """
    # Hyperband assigns brackets by a hash of the study's name, which is random by default.
    study = optuna.create_study(
        study_name=f"study-{seed}", sampler=getattr(optuna.samplers, sampler)(seed=seed), pruner=_pruner(pruner, task)
    )
    most_trials = math.inf if pruner else trainings
    # When the next iteration ends, the trial's number, that iteration, when the trial started, and the trial.
    running: list[tuple[float, int, int, float, Any, Run]] = []
    finished: list[list[float]] = []
    now, used, started = 0.0, 0, 0
    while used < trainings * task.iterations:
        while len(running) < parallel and started < most_trials:
            trial = study.ask()
            run = task.run(suggest(trial, task.parameters))
            heapq.heappush(running, (now + run.seconds[0], started, 1, now, trial, run))
            started += 1
        if not running:
            break
        now, number, iteration, start, trial, run = heapq.heappop(running)
        used += 1
        value = run.values[iteration - 1]
        if math.isnan(value):
            study.tell(trial, task.worst)
            continue
        if pruner:
            trial.report(value, iteration)
        if iteration == task.iterations:
            study.tell(trial, value)
            finished.append([used, value])
        elif pruner and trial.should_prune():
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            heapq.heappush(running, (start + run.seconds[iteration], number, iteration + 1, start, trial, run))
    return finished
