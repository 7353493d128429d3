"""What the callbacks share: choosing metrics, and reporting them with a saved model."""

from __future__ import annotations

import os
import tempfile

from .. import ray_api
from ..ray_checkpoint import Checkpoint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Mapping, Union

    # All metrics, one, several, or a map from the name to report to the framework's name.
    Wanted = Union[None, str, List[str], Dict[str, str]]


def as_list(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def names_of(wanted: Wanted, available: Mapping[str, Any]) -> dict[str, str]:
    if isinstance(wanted, dict) and wanted:
        return wanted
    return {name: name for name in as_list(wanted or list(available))}  # type: ignore[arg-type]


def select(wanted: Wanted, available: Mapping[str, Any]) -> dict[str, Any]:
    names = names_of(wanted, available)
    for source in names.values():
        if source not in available:
            raise KeyError(f"the callback is to report {source!r}, but the metrics are {sorted(available)}")
    return {name: available[source] for name, source in names.items()}


def add_hooks(target: type, base: type, make: Callable[[str], Callable[..., None]]) -> None:
    """Override each `on_` method of the framework's callback. `make` gets its name without that prefix."""
    for name in dir(base):
        if name.startswith("on_"):
            setattr(target, name, make(name[3:]))


def check_hooks(hooks: list[str], base: type) -> list[str]:
    for hook in hooks:
        if not hasattr(base, f"on_{hook}"):
            known = ", ".join(name[3:] for name in dir(base) if name.startswith("on_"))
            raise ValueError(f"{hook!r} is not a hook. The hooks are {known}")
    return hooks


def report(metrics: dict[str, Any], save: Callable[[str], object] | None = None, filename: str = "") -> None:
    """`save` writes the model to the path that it gets."""
    if save is None:
        ray_api.report(metrics)
        return
    with tempfile.TemporaryDirectory(prefix="checkpoint-") as folder:
        save(os.path.join(folder, filename))
        ray_api.report(metrics, Checkpoint(folder))
