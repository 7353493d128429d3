"""A trainer with hooks, and the thin wrapper that tunes it. Its checkpoint is a subfolder."""

from __future__ import annotations

from typing import Any

import torch
from base_trainer import BaseTrainer
from ray import tune
from ray.tune.schedulers import PopulationBasedTraining


class SineTrainer(BaseTrainer):
    def build_dataset(self) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = torch.linspace(-3, 3, 128, device=self.device).unsqueeze(1)
        return inputs, inputs.sin()

    def before_model(self) -> None:
        torch.manual_seed(0)

    def build_model(self) -> torch.nn.Module:
        return torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)).to(self.device)

    def after_iteration(self) -> None:
        self.writer.add_histogram("first_layer", self.model[0].weight, self.iteration)


class Tuned(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self.trainer = SineTrainer(config, self.logdir)

    def step(self) -> dict[str, Any]:
        return self.trainer.iterate()

    def save_checkpoint(self, folder: str) -> str:
        return self.trainer.save(folder)

    def load_checkpoint(self, subfolder: str) -> None:
        self.trainer.load(subfolder)

    def cleanup(self) -> None:
        self.trainer.writer.close()


def tune_with_ray(space: dict[str, Any], scheduler: PopulationBasedTraining) -> tune.ResultGrid:
    """The module's own way to launch a search. It can stay: Tunelet never calls it."""
    return tune.Tuner(Tuned, param_space=space, tune_config=tune.TuneConfig(scheduler=scheduler)).fit()
