"""A base trainer that builds its parts from a config and calls hooks around each of them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter


class BaseTrainer:
    """A subclass defines `build_dataset`, `build_model`, and any `before_` or `after_` hook."""

    def __init__(self, config: dict[str, Any], folder: str) -> None:
        self.config = config
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.writer = SummaryWriter(folder)
        self.iteration = 0
        for part in ("dataset", "model", "optimizer", "schedule"):
            self.hook(f"before_{part}")
            setattr(self, part, getattr(self, f"build_{part}")())
            self.hook(f"after_{part}")
        if config.get("pretrained"):
            self.model.load_state_dict(torch.load(config["pretrained"], map_location=self.device))

    def hook(self, name: str) -> None:
        getattr(self, name, lambda: None)()

    def build_optimizer(self) -> torch.optim.Optimizer:
        options = dict(self.config["optimizer"])
        return getattr(torch.optim, options.pop("name"))(self.model.parameters(), **options)

    def build_schedule(self) -> Any:
        # Computed from the config at each iteration, so a loaded optimizer cannot restore an old rate.
        return lambda: self.config["optimizer"]["lr"] * self.config["decay"] ** self.iteration

    def loss(self) -> torch.Tensor:
        inputs, targets = self.dataset
        return torch.nn.functional.mse_loss(self.model(inputs), targets)

    def iterate(self) -> dict[str, Any]:
        self.hook("before_iteration")
        for group in self.optimizer.param_groups:
            group["lr"] = self.schedule()
        self.optimizer.zero_grad()
        start_loss = self.loss()
        start_loss.backward()
        self.optimizer.step()
        self.iteration += 1
        loss = self.loss()
        self.writer.add_scalar("trainer/loss", loss.item(), self.iteration)
        self.hook("after_iteration")
        return {"start_loss": start_loss, "loss": loss, "done": loss < self.config["loss_threshold"]}

    def save(self, parent: str) -> str:
        folder = Path(parent, f"iteration-{self.iteration}")
        folder.mkdir()
        state = {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}
        torch.save({**state, "iteration": self.iteration}, folder / "state.pt")
        (folder / "config.json").write_text(json.dumps(self.config))
        return str(folder)

    def load(self, folder: str) -> None:
        state = torch.load(Path(folder, "state.pt"), map_location=self.device)
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.iteration = state["iteration"]
