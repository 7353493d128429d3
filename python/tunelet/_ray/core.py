"""`ray.init`, the object store and a trainable's resources."""

from __future__ import annotations

import functools
import sys

from tunelet_host import ray_api, ray_session

from .. import _objects
from .._errors import TuneletError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ObjectRef = _objects.Stored
RESOURCES = "_tunelet_resources"

# The arguments of `ray.init`, once it has been called.
_started: dict[str, Any] | None = None
_registered: dict[str, Any] = {}


def _is_trial() -> bool:
    return "tunelet_host.payload" in sys.modules


def init(address: str | None = None, **options: Any) -> None:
    global _started
    if _is_trial():
        return
    from .._command import note

    if address not in (None, "local"):
        note(f"ray.init's address {address} is not used; `tunelet exec --on FILE` says where trials run")
    for name, value in (options.get("runtime_env") or {}).items():
        if value and name not in ("env_vars", "working_dir", "excludes"):
            raise TuneletError(f"runtime_env's {name} cannot be carried over; install it where the trials run")
        if value and name == "working_dir":
            note("runtime_env's working_dir is not copied. Trials get the program's Python files, and no others")
    _started = options


def shutdown(*_args: Any, **_options: Any) -> None:
    global _started
    _started = None


def is_initialized() -> bool:
    return (_started is not None or _is_trial()) and not ray_session.is_library(sys._getframe(1))


def variables() -> dict[str, str]:
    return dict(((_started or {}).get("runtime_env") or {}).get("env_vars") or {})


def cluster_resources() -> dict[str, float]:
    from .._command import exec_settings

    settings = exec_settings()
    if settings is None:
        return dict(ray_api.Resources().required_resources)
    amounts = dict(settings["resources"])
    if "on" not in settings["place"]:
        given = {"CPU": (_started or {}).get("num_cpus"), "GPU": (_started or {}).get("num_gpus")}
        amounts.update({name: amount for name, amount in given.items() if amount is not None})
    return {name: float(amount) for name, amount in amounts.items() if amount}


available_resources = cluster_resources


def put(value: Any, **_options: Any) -> Any:
    return ray_api.ObjectRef(value) if _is_trial() else _objects.store(value, "the object of ray.put")


def get(references: Any, **_options: Any) -> Any:
    if isinstance(references, list):
        return [get(each) for each in references]
    return references.get() if isinstance(references, ObjectRef) else ray_api.get(references)


def with_parameters(trainable: Any, **data: Any) -> Any:
    return ray_api.with_parameters(trainable, **data) if _is_trial() else _objects.with_data(trainable, data)


class PlacementGroupFactory:
    def __init__(self, bundles: list[dict[str, float]], strategy: str = "PACK") -> None:
        self.bundles = bundles


def with_resources(trainable: Any, resources: Any) -> Any:
    if callable(resources):
        raise TuneletError("with_resources cannot take a function here, since all trials get the same resources")
    if isinstance(trainable, type):
        return type(trainable.__name__, (trainable,), {RESOURCES: resources, "__module__": trainable.__module__})
    wrapper = functools.wraps(trainable)(functools.partial(trainable))
    setattr(wrapper, RESOURCES, resources)
    return wrapper


def register_trainable(name: str, trainable: Any, warn: bool = True) -> None:
    _registered[name] = trainable


def resolve(trainable: Any) -> Any:
    if isinstance(trainable, str) and trainable in _registered:
        return _registered[trainable]
    if isinstance(trainable, str):
        raise TuneletError(f"no trainable is registered as {trainable!r}, and Tunelet cannot run RLlib's algorithms")
    if not callable(trainable) or any(kind.__name__ == "_Placeholder" for kind in type(trainable).__mro__):
        raise TuneletError(f"a {type(trainable).__name__} cannot be tuned here; give a function or a Trainable class")
    return trainable


def needs_of(resources: Any) -> dict[str, float]:
    """The CPUs and GPUs of one trial."""
    bundles = resources.bundles if isinstance(resources, PlacementGroupFactory) else [resources or {"cpu": 1}]
    if len(bundles) != 1 or not isinstance(bundles[0], dict):
        raise TuneletError(
            "a trial's resources must be one bundle, such as {'cpu': 2, 'gpu': 1}, since it has no workers"
        )
    amounts = {name.lower(): amount for name, amount in bundles[0].items() if amount}
    others = sorted(set(amounts) - {"cpu", "gpu"})
    if others:
        from .._command import note

        note(f"the resources {', '.join(others)} are not reserved; on a cluster, ask for them in the template")
    return {"cpu": amounts.get("cpu", 0), "gpu": amounts.get("gpu", 0)}
