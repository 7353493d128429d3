"""Public records of real training runs, as tasks. Lower values are better. See docs/search-benchmark.md."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from scipy.optimize import differential_evolution
from space import Config, Parameter, choice, floats, ints, position_of, values_at, when

onnxruntime.disable_telemetry_events()


@dataclass(frozen=True)
class Run:
    """After each iteration: the value, which is NaN once the run has diverged, and the seconds so far."""

    values: list[float]
    seconds: list[float]


class Task(Protocol):
    parameters: list[Parameter]
    iterations: int
    #: What Optuna is told of a run that diverged.
    worst: float

    def run(self, config: Config) -> Run: ...

    def final_values(self, configs: list[Config]) -> np.ndarray: ...

    def best_value(self) -> float: ...


class Recorded:
    """A configuration gets the run that is nearest to it."""

    def __init__(self, parameters: list[Parameter], runs: list[tuple[Config, Run]], worst: float) -> None:
        self.parameters = parameters
        self.worst = worst
        self.iterations = len(runs[0][1].values)
        self._runs = [run for _, run in runs]
        self._positions = np.array([position_of(parameters, config) for config, _ in runs])

    def run(self, config: Config) -> Run:
        distances = np.linalg.norm(self._positions - position_of(self.parameters, config), axis=1)
        return self._runs[int(np.argmin(distances))]

    def final_values(self, configs: list[Config]) -> np.ndarray:
        return np.array([self.run(config).values[-1] for config in configs])

    def best_value(self) -> float:
        return float(np.nanmin([run.values[-1] for run in self._runs]))


def alexnet(data: Path) -> Task:
    """Top-1 error. Each run has its own number of epochs, and an iteration is a fiftieth of them."""
    parameters = [
        ints("epochs", 20, 100),
        choice("batch_size", [128, 256, 512, 1024]),
        floats("lr", 0.005, 50, log=True),
        floats("warmup", 0, 0.8),
        floats("momentum", 0.7, 1),
        floats("weight_decay", 1e-6, 1e-3, log=True),
        floats("label_smoothing", 0, 0.5),
    ]
    runs = []
    for line in (data / "alexnet_tuning.results.jsonl").read_text().splitlines():
        record = json.loads(line)
        points = [(0.999, 0.0), *((1 - epoch["top_1"], epoch["time"]) for epoch in record["learning_curve"])]
        errors, seconds = np.transpose(points)
        logged, wanted = np.arange(len(points)), np.arange(1, 51) * record["epochs"] / 50
        run = Run(np.interp(wanted, logged, errors, right=np.nan).tolist(), np.interp(wanted, logged, seconds).tolist())
        runs.append((record | {"warmup": record["lr_peak_epoch"] / record["epochs"]}, run))
    return Recorded(parameters, runs, worst=0.999)


def rnn(data: Path, model: str) -> Task:
    """Validation loss, up to 1. No time was recorded, so each iteration counts as a second."""
    bounds = {
        "learning_rate": (1e-8, 10),
        "one_minus_beta1": (1e-4, 1),
        "one_minus_beta2": (1e-6, 1),
        "epsilon": (1e-10, 1e3),
        "l1": (1e-8, 10),
        "l2": (1e-8, 10),
        "linear_decay": (1e-7, 1e-4),
        "exponential_decay": (1e-6, 1e-3),
    }
    runs = []
    for record in json.loads((data / f"FixedTextRNNClassification_imdb_patch32_{model}_bs128.json").read_text()):
        config = record["hp"] | {f"one_minus_{beta}": 1 - record["hp"][beta] for beta in ("beta1", "beta2")}
        losses = np.clip(record["valid"]["loss"][1:], None, 1).tolist()
        runs.append((config, Run(losses, [float(i + 1) for i in range(len(losses))])))
    return Recorded([floats(name, *pair, log=True) for name, pair in bounds.items()], runs, worst=1)


class Surrogate:
    """One of YAHPO Gym's networks, which predict a run from its configuration."""

    parameters: list[Parameter]
    worst = 1.0

    def __init__(self, folder: Path, dataset: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._network = onnxruntime.InferenceSession(folder / "model.onnx", options)
        self._codes = json.loads((folder / "encoding.json").read_text())
        self._dataset = dataset

    def _predict(self, categories: list[list[int]], numbers: list[list[Any]]) -> np.ndarray:
        inputs = {"x_cat": np.array(categories, dtype=np.int32), "x_cont": np.array(numbers, dtype=np.float32)}
        return np.array(self._network.run(None, inputs)[0], dtype=float)

    def final_values(self, configs: list[Config]) -> np.ndarray:
        raise NotImplementedError

    def best_value(self) -> float:
        """The lowest that differential evolution finds, with some hundred times the budget of a search."""
        return float(
            differential_evolution(
                lambda positions: self.final_values([values_at(self.parameters, row) for row in positions.T]),
                [(0, 1)] * len(self.parameters),
                strategy="rand1bin",
                maxiter=150,
                tol=0,
                polish=False,
                rng=0,
                vectorized=True,
                updating="deferred",
            ).fun
        )


class Mlp(Surrogate):
    """LCBench's validation error, from its second epoch to its 52nd."""

    iterations = 51
    parameters = [  # noqa: RUF012
        ints("batch_size", 16, 512, log=True),
        floats("learning_rate", 1e-4, 0.1, log=True),
        floats("momentum", 0.1, 0.99),
        floats("weight_decay", 1e-5, 0.1),
        ints("num_layers", 1, 5),
        ints("max_units", 64, 1024, log=True),
        floats("max_dropout", 0, 1),
    ]

    def _errors_and_seconds(self, asked: list[tuple[Config, int]]) -> tuple[np.ndarray, np.ndarray]:
        rows = [[iteration + 1, *(config[p["name"]] for p in self.parameters)] for config, iteration in asked]
        seconds, percent = self._predict([[self._codes["OpenML_task_id"][self._dataset]]] * len(rows), rows).T[:2]
        return 1 - percent / 100, seconds

    def run(self, config: Config) -> Run:
        errors, seconds = self._errors_and_seconds([(config, i + 1) for i in range(self.iterations)])
        return Run(errors.tolist(), np.maximum.accumulate(seconds).tolist())

    def final_values(self, configs: list[Config]) -> np.ndarray:
        return self._errors_and_seconds([(config, self.iterations) for config in configs])[0]


TREES = ["gbtree", "dart"]


class XgBoost(Surrogate):
    """The error with all of the data, in the tenth repetition. It has no curve."""

    iterations = 1
    parameters = [  # noqa: RUF012
        choice("booster", ["gblinear", *TREES]),
        choice("impute", ["mean", "median", "hist"]),
        ints("nrounds", 7, 2981, log=True),
        when("booster", TREES, floats("eta", np.exp(-7), 1, log=True)),
        when("booster", TREES, floats("gamma", np.exp(-10), np.exp(2), log=True)),
        floats("lambda", np.exp(-7), np.exp(7), log=True),
        floats("alpha", np.exp(-7), np.exp(7), log=True),
        floats("subsample", 0.1, 1),
        when("booster", TREES, ints("max_depth", 1, 15)),
        when("booster", TREES, floats("min_child_weight", np.exp(1), np.exp(5), log=True)),
        when("booster", TREES, floats("colsample_bytree", 0.01, 1)),
        when("booster", TREES, floats("colsample_bylevel", 0.01, 1)),
        when("booster", ["dart"], floats("rate_drop", 0, 1)),
        when("booster", ["dart"], floats("skip_drop", 0, 1)),
    ]

    def _outputs(self, configs: list[Config]) -> np.ndarray:
        codes = self._codes
        dataset, boosters, imputers = (
            codes["task_id"][self._dataset],
            codes["booster"],
            codes["num.impute.selected.cpo"],
        )
        categories = [[dataset, boosters[c["booster"]], imputers[f"impute.{c['impute']}"]] for c in configs]
        return self._predict(
            categories, [[*(c.get(p["name"], 0) for p in self.parameters[2:]), 1, 10] for c in configs]
        )

    def run(self, config: Config) -> Run:
        [outputs] = self._outputs([config]).tolist()
        return Run([1 - outputs[0]], [outputs[6]])

    def final_values(self, configs: list[Config]) -> np.ndarray:
        return 1 - self._outputs(configs)[:, 0]


@cache
def load(data: Path, name: str) -> Task:
    family, _, member = name.partition("-")
    if family == "lcbench":
        return Mlp(data / "lcbench", member)
    if family == "xgboost":
        return XgBoost(data / "rbv2_xgboost", member)
    return rnn(data, member) if family == "taskset" else alexnet(data)
