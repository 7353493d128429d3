"""Real Optuna and the public records, behind JSON lines on standard input and output. Both tuners get the same runs."""

from __future__ import annotations

import json
import math
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna_study import run_study
from records import load
from space import Config, Parameter, suggest, values_at

RANDOM_CONFIGURATIONS = 2000


class Server:
    def version(self) -> str:
        return str(optuna.__version__)

    def describe(self, data: str, name: str) -> dict[str, Any]:
        """The task, with random configurations from the best to the worst."""
        task = load(Path(data), name)
        positions = np.random.default_rng(0).random((RANDOM_CONFIGURATIONS, len(task.parameters)))
        configs = [values_at(task.parameters, row) for row in positions]
        values = np.nan_to_num(task.final_values(configs), nan=task.worst)
        return {
            "parameters": task.parameters,
            "iterations": task.iterations,
            "best": task.best_value(),
            "median": float(np.median(values)),
            "ranked": [configs[i] for i in np.argsort(values, kind="stable")],
        }

    def run(self, data: str, name: str, config: Config) -> dict[str, Any]:
        run = load(Path(data), name).run(config)
        return {"values": [None if math.isnan(value) else value for value in run.values], "seconds": run.seconds}

    def study(self, data: str, name: str, options: dict[str, Any]) -> list[list[float]]:
        return run_study(load(Path(data), name), **options)

    def dataset(self, name: str) -> dict[str, Any]:
        from sklearn import datasets

        features, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        return {"features": features.tolist(), "targets": targets.tolist()}

    def start(self, sampler: str, seed: int, parameters: list[Parameter]) -> None:
        """Begins a study whose objective is the caller's."""
        self._parameters = parameters
        self._study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))

    def ask(self) -> Config:
        return suggest(self._study.ask(), self._parameters)

    def tell(self, number: int, value: float | None) -> None:
        # Optuna itself fails a trial that returns NaN.
        self._study.tell(number, value, optuna.trial.TrialState.FAIL if value is None else None)


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    server = Server()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(server, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
