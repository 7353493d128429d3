"""A thin trainable around a runner that has its own config, epochs and checkpoint file."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from ray import tune

DEFAULTS = {"DATA.NEURONS": 12, "TRAIN.LR.INIT": 0.01, "TRAIN.WARMUP_EPOCHS": 10, "TRAIN.EPOCHS_PER_STEP": 5}


class Runner:
    """Decodes a hand's speed from spike counts. It knows nothing of tuning."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        random = np.random.default_rng(0)
        self.spikes = random.poisson(1.0, (400, settings["DATA.NEURONS"])) - 1.0
        self.speed = self.spikes @ random.normal(size=settings["DATA.NEURONS"]) + random.normal(0, 0.1, 400)
        self.weights = np.zeros(settings["DATA.NEURONS"])
        self.epoch = 0

    def loss(self) -> float:
        return np.mean((self.spikes @ self.weights - self.speed) ** 2)

    def run(self, epochs: int) -> None:
        with open(self.settings["LOG.FILE"], "a") as log:
            for _ in range(epochs):
                self.epoch += 1
                rate = self.settings["TRAIN.LR.INIT"] * min(1, self.epoch / self.settings["TRAIN.WARMUP_EPOCHS"])
                self.weights -= rate * self.spikes.T @ (self.spikes @ self.weights - self.speed) / len(self.speed)
                print(self.epoch, self.loss(), file=log)


class Decoder(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self.runner = Runner(self.settings_for(config))

    def settings_for(self, config: dict[str, Any]) -> dict[str, Any]:
        config["LOG.FILE"] = os.path.join(self.logdir, "epochs.log")
        return {**DEFAULTS, **config}

    def step(self) -> dict[str, Any]:
        runner, settings = self.runner, self.runner.settings
        start_loss = runner.loss()
        warm_up = settings["TRAIN.WARMUP_EPOCHS"] if self.iteration == 0 else 0
        runner.run(warm_up + settings["TRAIN.EPOCHS_PER_STEP"])
        result = {"start_loss": start_loss, "loss": runner.loss(), "TRAIN.LR.INIT": settings["TRAIN.LR.INIT"]}
        if not warm_up:
            result["r2"] = 1 - runner.loss() / runner.speed.var()
        return {**result, "done": runner.epoch >= settings["TRAIN.MAX_EPOCHS"]}

    def save_checkpoint(self, folder: str) -> str:
        path = os.path.join(folder, "runner.npz")
        np.savez(path, weights=self.runner.weights, epoch=self.runner.epoch)
        return path

    def load_checkpoint(self, path: str) -> None:
        with np.load(path) as saved:
            self.runner.weights, self.runner.epoch = saved["weights"], int(saved["epoch"])

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.setup(config)
        return True
