"""A trainable whose config contains everything, even pieces of its code."""

from __future__ import annotations

import os
import random
from typing import Any

import numpy as np
from ray import tune


class Configured(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        random.seed(config["seed"])
        np.random.seed(config["seed"])
        self.snippets: dict[str, Any] = {"np": np}
        for code in config["code"].values():
            exec(code, self.snippets)
        self.inputs, self.targets = self.snippets["make_data"]()
        self.weights = np.zeros(self.inputs.shape[1])
        self.result: dict[str, Any] = {}
        print("W&B run", os.environ.get("WANDB_RUN_ID"))
        self.run = None
        if config["wandb_project"]:
            import wandb

            self.run = wandb.init(project=config["wandb_project"], config=config)

    def step(self) -> dict[str, Any]:
        def errors() -> np.ndarray:
            return self.inputs @ self.weights - self.targets

        self.result["start_loss"] = self.snippets["loss"](errors())
        self.weights -= self.config["rate"] * self.inputs.T @ errors() / len(self.targets)
        self.result["loss"] = self.snippets["loss"](errors())
        self.result["finished"] = int(self.iteration + 1 >= self.config["iterations"])
        if self.run:
            self.run.log(self.result)
        return self.result

    def save_checkpoint(self, folder: str) -> None:
        np.save(os.path.join(folder, "weights.npy"), self.weights)

    def load_checkpoint(self, folder: str) -> None:
        self.weights = np.load(os.path.join(folder, "weights.npy"))

    def reset_config(self, config: dict[str, Any]) -> bool:
        raise RuntimeError("a run cannot change its config")

    def cleanup(self) -> None:
        if self.run:
            self.run.finish()
