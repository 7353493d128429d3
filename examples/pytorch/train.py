"""A PyTorch classifier for three spirals. It uses a GPU when it has one, and imports nothing of Tunelet or Ray."""

from __future__ import annotations

import math
import os
from typing import Any

import torch
from torch import nn

ARMS = 3


def spirals(count: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    random = torch.Generator().manual_seed(seed)
    arm = torch.randint(ARMS, (count,), generator=random)
    radius = torch.rand(count, generator=random)
    angle = arm * 2 * math.pi / ARMS + 5 * radius + 0.2 * torch.randn(count, generator=random)
    return torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), arm


class Spirals:
    def setup(self, config: dict[str, Any]) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.training = [part.to(self.device) for part in spirals(config["samples"], seed=0)]
        self.validation = [part.to(self.device) for part in spirals(1024, seed=1)]
        self.reset_config(config)

    def reset_config(self, config: dict[str, Any]) -> bool:
        """Under `reuse: Process` the next trial keeps this process, its CUDA context and the data."""
        torch.manual_seed(int(os.environ.get("TUNELET_SEED", "0")))
        self.config = config
        width = config["width"]
        layers = [nn.Linear(2, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, ARMS)]
        self.model = nn.Sequential(*layers).to(self.device)
        self.optimizer = torch.optim.SGD(self.model.parameters(), **config["optimizer"])
        return True

    def step(self) -> dict[str, Any]:
        points, arms = self.training
        for batch in torch.randperm(len(arms), device=self.device).split(self.config["batch"]):
            self.optimizer.zero_grad()
            nn.functional.cross_entropy(self.model(points[batch]), arms[batch]).backward()
            self.optimizer.step()
        points, arms = self.validation
        with torch.no_grad():
            logits = self.model(points)
        accuracy = (logits.argmax(dim=1) == arms).float().mean()
        return {"loss": nn.functional.cross_entropy(logits, arms), "accuracy": accuracy, "device": str(self.device)}

    def save_checkpoint(self, folder: str) -> None:
        state = {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}
        torch.save(state, os.path.join(folder, "state.pt"))

    def load_checkpoint(self, folder: str) -> None:
        state = torch.load(os.path.join(folder, "state.pt"), map_location=self.device)
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        # The loaded optimizer has the donor's settings, which would undo PBT's change.
        for group in self.optimizer.param_groups:
            group.update(self.config["optimizer"])

    def export_model(self, folder: str) -> None:
        torch.save(self.model.state_dict(), os.path.join(folder, "model.pt"))
