"""Does for a script what W&B's sweep agent does: its parameters are in `wandb.config`, and `wandb.log` is read."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import tempfile
from numbers import Real
from typing import Any, Mapping

from .. import _protocol


def _numbers(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A sweep names a nested metric with dots."""
    found = {}
    for key, value in data.items():
        if isinstance(value, Mapping):
            found.update(_numbers(value, f"{prefix}{key}."))
        elif isinstance(value, Real) or (hasattr(value, "shape") and all(size == 1 for size in value.shape)):
            found[f"{prefix}{key}"] = float(value.item() if hasattr(value, "item") else value)
    return found


def _give_parameters() -> None:
    handle, path = tempfile.mkstemp(prefix="tunelet-sweep-", suffix=".yaml")
    atexit.register(os.remove, path)
    with open(handle, "w", encoding="utf-8") as file:
        values = {name: {"value": value} for name, value in _protocol.config().items()}
        importlib.import_module("yaml").safe_dump(values, file)
    os.environ["WANDB_SWEEP_PARAM_PATH"] = path


def patch(wandb: Any) -> None:
    _give_parameters()
    run = wandb.sdk.wandb_run.Run
    log, update_summary = run._log, run._summary_update_callback

    def send(data: Mapping[str, Any]) -> None:
        if (numbers := _numbers(data)) and os.environ.get("RANK", "0") == "0":
            _protocol.send(numbers)

    @functools.wraps(log)
    def log_and_send(self: Any, data: Mapping[str, Any], *arguments: Any, **options: Any) -> None:
        log(self, data, *arguments, **options)
        send(data)

    @functools.wraps(update_summary)
    def update_and_send(self: Any, summary_record: Any) -> None:
        update_summary(self, summary_record)
        send({".".join(item.key): item.value for item in summary_record.update})

    run._log, run._summary_update_callback = log_and_send, update_and_send
