"""Model, loss and optimizer are chosen by name. The data is encoded once, and the model exported as safetensors."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ray.tune import Trainable
from safetensors.torch import load_file, save_file
from scipy.stats import spearmanr
from sklearn import metrics
from torch import nn

MODELS = {
    "motifs": lambda: nn.Sequential(nn.Conv1d(4, 8, 6), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(8, 1)),
    "linear": lambda: nn.Sequential(nn.Flatten(), nn.Linear(80, 1)),
}


class MotifFinder(Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        torch.manual_seed(int(os.environ["TUNELET_SEED"]))
        self.data = {}
        for split in ("train", "validation"):
            with np.load(Path(os.environ["TUNELET_SHARED_DIR"], f"{split}.npz")) as arrays:
                self.data[split] = torch.from_numpy(arrays["inputs"]), torch.from_numpy(arrays["labels"])
        self.model = MODELS[config["model"]]()
        self.criterion = getattr(nn, config["loss"])()
        self.optimizer = getattr(torch.optim, config["optimizer"])(self.model.parameters(), lr=config["lr"])
        if config.get("debug"):
            save_file({**self.model.state_dict(), "draws": torch.rand(8)}, "first.safetensors")

    def loss(self, split: str) -> torch.Tensor:
        inputs, labels = self.data[split]
        return self.criterion(self.model(inputs).squeeze(1), labels)

    @torch.no_grad()
    def score(self, split: str) -> dict[str, Any]:
        inputs, labels = self.data[split]
        scores = self.model(inputs).squeeze(1).numpy()
        calls, truth = scores > 0, labels.numpy() > 0
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            truth, calls, average="binary", zero_division=0
        )
        return {
            "loss": self.loss(split),
            "roc_auc": metrics.roc_auc_score(truth, scores),
            "pr_auc": metrics.average_precision_score(truth, scores),
            "mcc": metrics.matthews_corrcoef(truth, calls),
            "spearman": spearmanr(truth, scores)[0],
            **{"f1": f1, "precision": precision, "recall": recall},
        }

    def step(self) -> dict[str, Any]:
        start_loss = self.loss("train").item()
        for _ in range(10):
            self.optimizer.zero_grad()
            self.loss("train").backward()
            self.optimizer.step()
        scores = {split: self.score(split) for split in self.data}
        return {**scores, "start_loss": start_loss, "lr": self.optimizer.param_groups[0]["lr"]}

    def save_checkpoint(self, folder: str) -> dict[str, str]:
        self.export_model(folder)
        torch.save(self.optimizer.state_dict(), Path(folder, "optimizer.pt"))
        return {"folder": os.path.abspath(folder)}

    def load_checkpoint(self, saved: dict[str, str]) -> None:
        self.model.load_state_dict(load_file(Path(saved["folder"], "model.safetensors")))
        self.optimizer.load_state_dict(torch.load(Path(saved["folder"], "optimizer.pt")))

    def reset_config(self, config: dict[str, Any]) -> bool:
        for group in self.optimizer.param_groups:
            group["lr"] = config["lr"]
        return True

    def export_model(self, export_dir: str | None = None) -> None:
        save_file(self.model.state_dict(), Path(export_dir or self.logdir, "model.safetensors"))
