"""Real Optuna behind JSON lines on standard input and output, so that both tuners call the same objective."""

import json
import sys
import warnings
from typing import Any

import optuna
from sklearn import datasets


def draw(trial: Any, parameter: dict[str, Any]) -> Any:
    name = parameter["name"]
    if "choice" in parameter:
        return trial.suggest_categorical(name, parameter["choice"])
    bounds = parameter.get("float") or parameter["int"]
    log = bounds["scale"] == "log"
    if "int" in parameter:
        return trial.suggest_int(name, bounds["min"], bounds["max"], step=bounds.get("step", 1), log=log)
    return trial.suggest_float(name, bounds["min"], bounds["max"], step=bounds.get("step"), log=log)


class Peer:
    def version(self) -> str:
        return str(optuna.__version__)

    def dataset(self, name: str) -> dict[str, Any]:
        features, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        return {"features": features.tolist(), "targets": targets.tolist()}

    def start(self, sampler: str, seed: int, parameters: list[dict[str, Any]]) -> None:
        self.parameters = parameters
        self.study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))

    def ask(self) -> dict[str, Any]:
        trial = self.study.ask()
        values: dict[str, Any] = {}
        for parameter in self.parameters:
            when = parameter.get("when")
            if when is None or values.get(when["parameter"]) in when["in"]:
                values[parameter["name"]] = draw(trial, parameter)
        return values

    def tell(self, number: int, value: float | None) -> None:
        # Optuna itself fails a trial that returns NaN.
        self.study.tell(number, value, optuna.trial.TrialState.FAIL if value is None else None)


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    peer = Peer()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(peer, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
