"""The trainable of every measurement, for both tuners. It logs when each step began and ended, in one shared file."""

from __future__ import annotations

import os
import time
from typing import Any

from ray import tune


class Work(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self.log = os.open(config["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        self.reset_config(config)

    def reset_config(self, config: dict[str, Any]) -> bool:
        self.score = 0.0
        return True

    def step(self) -> dict[str, float]:
        began = time.time()
        if self.config["seconds"]:
            time.sleep(self.config["seconds"])
        self.score += self.config["rate"]
        os.write(self.log, f"{self.trial_id} {began} {time.time()}\n".encode())
        return {"score": self.score}

    def save_checkpoint(self, folder: str) -> dict[str, float]:
        return {"score": self.score}

    def load_checkpoint(self, saved: dict[str, float]) -> None:
        self.score = saved["score"]
