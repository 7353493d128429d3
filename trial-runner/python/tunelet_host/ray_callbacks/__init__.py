"""Ray's report callbacks. Each module imports its framework, so it is loaded only when one of its names is used."""

from __future__ import annotations

import importlib

_TUNE = ("TuneReportCheckpointCallback", "TuneReportCallback")
_TRAIN = ("RayTrainReportCallback",)

# Ray's module: ours, and the names in it.
_MODULES = {
    "ray.tune.integration.pytorch_lightning": ("lightning", (*_TUNE, "TuneCallback")),
    "ray.tune.integration.keras": ("keras", _TUNE),
    "ray.tune.integration.xgboost": ("xgboost", _TUNE),
    "ray.tune.integration.lightgbm": ("lightgbm", _TUNE),
    "ray.train.lightning": ("lightning", _TRAIN),
    "ray.train.xgboost": ("xgboost", _TRAIN),
    "ray.train.lightgbm": ("lightgbm", _TRAIN),
    "ray.train.huggingface.transformers": ("transformers", _TRAIN),
    "ray.train.tensorflow.keras": ("keras", ("ReportCheckpointCallback",)),
    "ray.air.integrations.keras": ("keras", ("ReportCheckpointCallback",)),
}


def find(module: str, name: str) -> type | None:
    ours, names = _MODULES.get(module, ("", ()))
    return getattr(importlib.import_module(f"{__name__}.{ours}"), name) if name in names else None
