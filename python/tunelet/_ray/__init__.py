"""Ray Tune's interface for drivers. Each name records its arguments, and `Tuner.fit` turns them into an Experiment."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# By file. Ray has moved its classes between `tune`, `train` and `air`, so the module does not matter for these.
_CLASSES = {
    "core": "PlacementGroupFactory",
    "configs": "TuneConfig RunConfig CheckpointConfig FailureConfig",
    "schedulers": "FIFOScheduler AsyncHyperBandScheduler ASHAScheduler HyperBandScheduler HyperBandForBOHB "
    "MedianStoppingRule PopulationBasedTraining PB2",
    "searchers": "BasicVariantGenerator ConcurrencyLimiter OptunaSearch HyperOptSearch BayesOptSearch AxSearch "
    "NevergradSearch TuneBOHB HEBOSearch ZOOptSearch",
    "stoppers": "Stopper NoopStopper FunctionStopper CombinedStopper MaximumIterationStopper TimeoutStopper "
    "TrialPlateauStopper ExperimentPlateauStopper",
    "callbacks": "Callback LoggerCallback CSVLoggerCallback JsonLoggerCallback TBXLoggerCallback CLIReporter "
    "JupyterNotebookReporter",
    "trials": "Trial",
    "results": "Result ResultGrid",
    "analysis": "ExperimentAnalysis",
    "tuner": "Tuner TuneError",
}
# These names also mean other things in other parts of Ray.
_BY_MODULE = {
    ("ray",): {"core": "init shutdown is_initialized put get ObjectRef cluster_resources available_resources"},
    ("ray.tune", "ray.tune.tune"): {"run": "run"},
    ("ray.tune", "ray.tune.trainable", "ray.tune.trainable.util", "ray.tune.utils", "ray.tune.registry"): {
        "core": "with_parameters with_resources register_trainable"
    },
    ("ray.tune", "ray.tune.schedulers"): {"schedulers": "create_scheduler"},
    ("ray.tune", "ray.tune.search"): {"searchers": "create_searcher"},
    ("ray.tune", "ray.tune.search", "ray.tune.sample", "ray.tune.search.sample", "ray.tune.search.variant_generator"): {
        "sample": "uniform quniform loguniform qloguniform randn qrandn randint qrandint lograndint qlograndint choice "
        "grid_search sample_from Domain Float Integer Categorical"
    },
}


def look_up(module: str, name: str) -> Any:
    """None for a name that is not here."""
    if module.startswith("ray.tune.integration"):
        return None
    if name == "__all__":
        file = {"schedulers": "schedulers", "search": "searchers", "stopper": "stoppers"}.get(module.rpartition(".")[2])
        return _CLASSES[file].split() if file else None
    for table in (_CLASSES, *(table for modules, table in _BY_MODULE.items() if module in modules)):
        for file, names in table.items():
            if name in names.split():
                return getattr(importlib.import_module(f"{__name__}.{file}"), name)
    return None
