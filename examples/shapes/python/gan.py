"""A small GAN for bouncing-dot clips. It overlays a YAML file by key, uses every GPU it sees, and saves nothing."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from ray import tune
from torch.utils.tensorboard import SummaryWriter


def overwrite(tree: dict[str, Any], values: dict[str, Any]) -> None:
    for key, branch in tree.items():
        if key in values:
            tree[key] = values[key]
        elif isinstance(branch, dict):
            overwrite(branch, values)


class ClipGan(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self.settings = yaml.safe_load(Path(__file__).with_name("gan-defaults.yaml").read_text())
        overwrite(self.settings, config)
        gpus = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
        self.batch = self.settings["data"]["batch_per_gpu"] * max(1, len(gpus))
        self.random = np.random.default_rng(0)
        frames = self.settings["data"]["frames"]
        self.path = np.abs(np.sin(np.arange(frames)))
        self.generator = np.zeros((1 + int(np.prod(self.settings["model"]["generator"]["noise"])), frames))
        self.critic = np.zeros(frames)
        self.writer = SummaryWriter(self.logdir)

    def step(self) -> dict[str, Any]:
        epoch = self.training_iteration
        rate, clip = self.settings["training"]["optimizer"]["rate"], self.settings["model"]["generator"]["clip"]
        for _ in range(50):
            noise = self.random.normal(0, 0.1, (self.batch, len(self.generator)))
            noise[:, 0] = 1
            fake = noise @ self.generator
            self.critic += rate * (self.path - fake.mean(axis=0) - self.critic)
            if clip is not None:
                self.critic = self.critic.clip(-clip, clip)
            self.generator += rate * np.outer(noise.mean(axis=0), self.critic)
        error = np.abs(fake.mean(axis=0) - self.path).mean()
        if np.isfinite(error):
            self.writer.add_image("clips", fake.clip(0, 1), epoch, dataformats="HW")
        else:
            self.stop()
        return {"error": error, "epoch": epoch, "noise_inputs": len(self.generator) - 1, "clipped": clip is not None}

    def save_checkpoint(self, folder: str) -> str:
        return folder

    def load_checkpoint(self, folder: str) -> None:
        pass

    def cleanup(self) -> None:
        self.writer.close()
