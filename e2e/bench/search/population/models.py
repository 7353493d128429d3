"""Two scikit-learn networks on Fashion-MNIST, as a class that both Tunelet and Ray Tune can train."""

from __future__ import annotations

import gzip
import os
import pickle
from functools import cache
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

TRAINING, VALIDATION, TEST = 30_000, 1000, 5000
IMAGES_PER_ITERATION = 1000


@cache
def images(folder: str) -> tuple[np.ndarray, np.ndarray]:
    """Halved to 14 by 14 pixels, with their labels."""
    count = TRAINING + VALIDATION + TEST

    def read(name: str, header: int, size: int) -> np.ndarray:
        with gzip.open(os.path.join(folder, f"train-{name}-ubyte.gz")) as file:
            return np.frombuffer(file.read(header + count * size), np.uint8, offset=header)

    pixels = read("images-idx3", 16, 784).reshape(count, 14, 2, 14, 2).sum(axis=(2, 4), dtype=np.float32) / 4
    return (pixels.reshape(count, -1) - 73) / 80, read("labels-idx1", 8, 1)


class Network:
    """The classifier trains with SGD, and its loss is its error rate. The autoencoder trains with Adam."""

    def setup(self, config: dict[str, Any]) -> None:
        self.reset_config(config)

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.settings = config
        self.steps = 0
        shared = {"batch_size": 50, "random_state": int(config["lr"] * 1e9) % 2**31}
        self.classifies = config["model"] == "classifier"
        self.model = (
            MLPClassifier((64,), solver="sgd", **shared)
            if self.classifies
            else MLPRegressor(hidden_layer_sizes=(48, 12, 48), **shared)
        )
        return True

    def step(self) -> dict[str, float]:
        pixels, labels = images(self.settings["images"])
        start = self.steps * IMAGES_PER_ITERATION % TRAINING
        part = slice(start, start + IMAGES_PER_ITERATION)
        self._apply_settings()
        self.steps += 1
        try:
            if self.classifies:
                self.model.partial_fit(pixels[part], labels[part], classes=range(10))
            else:
                self.model.partial_fit(pixels[part], pixels[part])
        except ValueError:
            # The weights are no longer finite. Ray ranks a NaN unpredictably, so both tuners get a bad loss instead.
            return {"loss": 10.0, "test": 10.0}
        result = {"loss": self._loss(slice(TRAINING, TRAINING + VALIDATION))}
        if self.steps == self.settings["iterations"]:
            result["test"] = self._loss(slice(-TEST, None))
        return result

    def _apply_settings(self) -> None:
        rate, momentum = self.settings["lr"], self.settings["momentum"]
        self.model.set_params(learning_rate_init=rate, momentum=momentum, beta_1=momentum, alpha=self.settings["decay"])
        # The optimizer is made at the first step, and would keep a donor's settings.
        optimizer = getattr(self.model, "_optimizer", None)
        if optimizer is not None:
            vars(optimizer).update(learning_rate=rate, learning_rate_init=rate, momentum=momentum, beta_1=momentum)

    def _loss(self, part: slice) -> float:
        pixels, labels = images(self.settings["images"])
        predicted = self.model.predict(pixels[part])
        errors = predicted != labels[part] if self.classifies else (predicted - pixels[part]) ** 2
        return float(np.fmin(errors.mean(), 10))

    def save_checkpoint(self, folder: str) -> None:
        with open(os.path.join(folder, "model.pickle"), "wb") as file:
            pickle.dump((self.model, self.steps), file)

    def load_checkpoint(self, folder: str) -> None:
        with open(os.path.join(folder, "model.pickle"), "rb") as file:
            self.model, self.steps = pickle.load(file)
