"""Opens a payload inside the host. Each trial's process imports this, so it imports little."""

from __future__ import annotations

import json
import os
import pickle
import sys

from tunelet_host import hooks, trial

from . import _configs, _module_state, _objects, _ray

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def load(folder: str, header: dict[str, Any]) -> Any:
    # A class of the program's may derive from one of Ray's driver interface.
    hooks.driver_name = _ray.look_up
    _objects.folders.append(os.path.join(folder, "objects"))
    current: dict[str, Any] = {}
    space, stoppers = (_bytes_of(os.path.join(folder, name)) for name in ("space.pkl", "stoppers.pkl"))

    def read_config(text: str) -> Any:
        # Unpickled again for each attempt, so that none sees what another has changed.
        tree = pickle.loads(space)["tree"]
        values = json.loads(text)
        if header["seeds"]:
            from . import _seeds

            _seeds.apply(header["seeds"], int(os.environ["TUNELET_TRIAL_NUMBER"]))
        current["config"] = values if tree is None else _configs.build(tree, lambda name: _nested(values, name))
        current["stoppers"] = pickle.loads(stoppers)
        hooks.should_stop = should_stop if current["stoppers"] else None
        return current["config"]

    def should_stop(metrics: dict[Any, Any]) -> bool:
        name = trial.current().name
        result = {**metrics, "config": current["config"], "trial_id": name}
        return any([stopper(name, result) for stopper in current["stoppers"]])  # noqa: C419 - each sees every result

    hooks.read_config = read_config
    vars(sys.modules["__main__"])["__getattr__"] = _class_of_the_program
    _module_state.restore(_objects.load(os.path.join(folder, "modules.pkl")))
    return _objects.load(os.path.join(folder, "trainable.pkl"))


def _bytes_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _class_of_the_program(name: str) -> Any:
    """`pickle` and `torch.save` look a model's class up by name, and the program's own file is not imported here."""
    for pickler in ("cloudpickle.cloudpickle", "ray.cloudpickle.cloudpickle"):
        for each in getattr(sys.modules.get(pickler), "_DYNAMIC_CLASS_TRACKER_BY_ID", {}).values():
            if (each.__module__, each.__qualname__) == ("__main__", name):
                return each
    raise AttributeError(name)


def _nested(values: Any, name: str) -> Any:
    for part in name.split("/"):
        values = values[part]
    return values
