"""Real Ray Tune's PBT, once for each seed: `ray_peer.py FOLDER SETUP_JSON`. It writes FOLDER/winners.json."""

from __future__ import annotations

import json
import os
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np
import ray
from models import Network
from ray import tune
from ray.tune.schedulers import PopulationBasedTraining


class RayNetwork(Network, tune.Trainable):
    pass


def domain(bounds: dict[str, Any]) -> Any:
    return (tune.loguniform if bounds["scale"] == "log" else tune.uniform)(bounds["min"], bounds["max"])


def winner(folder: str, setup: dict[str, Any], seed: int) -> dict[str, float]:
    random.seed(seed)
    np.random.seed(seed)
    space = {parameter["name"]: domain(parameter["float"]) for parameter in setup["parameters"]}
    scheduler = PopulationBasedTraining(
        time_attr="training_iteration",
        perturbation_interval=setup["interval"],
        hyperparam_mutations=space,
        synch=True,
        # Ray lets a perturbed value leave its range, and scikit-learn refuses a momentum of 1.
        custom_explore_fn=lambda config: config | {"momentum": min(config["momentum"], space["momentum"].upper)},
    )
    results = tune.Tuner(
        RayNetwork,
        param_space=setup["config"] | space,
        tune_config=tune.TuneConfig(
            metric="loss", mode="min", num_samples=setup["members"], scheduler=scheduler, reuse_actors=True
        ),
        run_config=tune.RunConfig(
            storage_path=folder,
            verbose=0,
            stop={"training_iteration": setup["config"]["iterations"]},
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    ).fit()
    if results.errors:
        raise results.errors[0]
    best = results.get_best_result()
    return {"test": best.metrics["test"], "lr": best.config["lr"]}


def main() -> None:
    folder, setup = sys.argv[1], json.loads(sys.argv[2])
    os.environ["PYTHONPATH"] = os.path.dirname(os.path.abspath(__file__))
    ray.init(num_cpus=1, include_dashboard=False, _temp_dir=folder)
    winners = [winner(folder, setup, seed) for seed in range(setup["seeds"])]
    Path(folder, "winners.json").write_text(json.dumps(winners))


if __name__ == "__main__":
    main()
