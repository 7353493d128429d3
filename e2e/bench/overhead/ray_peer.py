"""Runs one workload on real Ray Tune: `ray_peer.py FOLDER WORKLOAD_JSON`. See workload.ts for the fields."""

import json
import os
import sys

import ray
from ray import tune
from ray.tune.schedulers import PopulationBasedTraining
from work import Work

folder, workload = sys.argv[1], json.loads(sys.argv[2])
interval = workload.get("pbtInterval")
rate = tune.uniform(0, 1)
os.environ["PYTHONPATH"] = os.path.dirname(os.path.abspath(__file__))
ray.init(num_cpus=workload["slots"], include_dashboard=False, _temp_dir=folder)
results = tune.Tuner(
    Work,
    param_space={"rate": rate, "seconds": workload["stepSeconds"], "log": os.path.join(folder, "steps")},
    tune_config=tune.TuneConfig(
        metric="score",
        mode="max",
        num_samples=workload["trials"],
        reuse_actors=workload["reuse"] == "Process",
        scheduler=interval
        and PopulationBasedTraining(
            time_attr="training_iteration", perturbation_interval=interval, hyperparam_mutations={"rate": rate}
        ),
    ),
    run_config=tune.RunConfig(
        storage_path=folder,
        verbose=0,
        stop={"training_iteration": workload["iterations"]},
        checkpoint_config=tune.CheckpointConfig(checkpoint_frequency=interval or 0, checkpoint_at_end=False),
    ),
).fit()
if results.errors:
    raise results.errors[0]
