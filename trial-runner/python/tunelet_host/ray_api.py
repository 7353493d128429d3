"""The parts of Ray's interface that a trainable uses while it trains."""

from __future__ import annotations

import os
import sys

from . import functions, ray_session, trial
from .ray_checkpoint import Checkpoint, StagedCheckpoint
from .trainable import Trainable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The release whose behaviour the conformance test compares with.
VERSION = "2.60.0"


def report(metrics: Any = None, checkpoint: Any = None, **named: Any) -> None:
    if ray_session.drops_report_of(sys._getframe(1)):
        return
    named.pop("checkpoint_dir_name", None)
    if checkpoint is not None and not isinstance(checkpoint, Checkpoint):
        named["checkpoint"], checkpoint = checkpoint, None
    if hasattr(metrics, "__float__"):
        metrics = {"_metric": metrics}
    if named or metrics is None:  # `tune.report(loss=0.5)`, before Ray 2.7
        metrics = {**(metrics or {}), **named}
    checkpoint = checkpoint or StagedCheckpoint.take()
    functions.running().report(metrics, None if checkpoint is None else checkpoint.path)


def get_checkpoint() -> Checkpoint | None:
    path = functions.running().checkpoint
    return None if path is None else Checkpoint(path)


class Resources:
    """What a trainable reads of Ray's `PlacementGroupFactory`."""

    strategy = "PACK"
    head_bundle_is_empty = False

    def __init__(self) -> None:
        self.head_cpus = float(os.environ.get("TUNELET_CPUS", 1))
        gpus = float(os.environ.get("TUNELET_GPUS", len(_gpu_ids())))
        self.required_resources = {"CPU": self.head_cpus, **({"GPU": gpus} if gpus else {})}
        self.bundles = [self.required_resources]


class Context:
    def get_trial_id(self) -> str | None:
        """Libraries ask this to learn whether there is a trial."""
        if trial.exists():
            return trial.current().name
        ray_session.note_once("get_trial_id() is None here: no trial is running in this process")
        return None

    def get_trial_resources(self) -> Resources:
        return Resources()

    def get_trial_name(self) -> str:
        return trial.current().name

    def get_trial_dir(self) -> str:
        return trial.current().log_dir

    def get_experiment_name(self) -> str:
        return os.environ["TUNELET_EXPERIMENT"]

    def get_metadata(self) -> dict[str, Any]:
        return {}

    def get_world_size(self) -> int:
        return 1

    def get_world_rank(self) -> int:
        return 0

    get_local_world_size = get_world_size
    get_local_rank = get_node_rank = get_world_rank


def get_session() -> Context | None:
    return Context() if ray_session.takes_reports_of(sys._getframe(1)) else None


def with_parameters(trainable: Any, **parameters: Any) -> Any:
    if not isinstance(trainable, type):
        return lambda config: trainable(config, **parameters)

    def setup(self: Any, config: dict[str, Any]) -> None:
        super(bound, self).setup(config, **parameters)

    bound: Any = type(trainable.__name__, (trainable,), {"setup": setup})
    return bound


class ObjectRef:
    """Copies of a reference share its value, as they share an object in Ray's store."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __deepcopy__(self, _memo: Any) -> ObjectRef:
        return self

    def __class_getitem__(cls, _item: Any) -> type:
        return cls


def get(references: Any, **_options: Any) -> Any:
    if isinstance(references, list):
        return [get(each) for each in references]
    if not isinstance(references, ObjectRef):
        raise ValueError(f"ray.get needs what ray.put returned, not a value of type {type(references).__name__}")
    return references.value


def _gpu_ids() -> list[int | str]:
    names = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return [int(name) if name.isdigit() else name for name in names if name]


def _nothing(*_args: Any, **_kwargs: Any) -> None:
    pass


def _annotation(*args: Any, **_kwargs: Any) -> Any:
    """A decorator that changes nothing, with or without arguments."""
    return args[0] if args and callable(args[0]) else _annotation


CORE: dict[str, Any] = {
    "put": lambda value, **_options: ObjectRef(value),
    "get": get,
    "ObjectRef": ObjectRef,
    "init": _nothing,
    "shutdown": _nothing,
    "is_initialized": ray_session.is_initialized,
    "get_gpu_ids": _gpu_ids,
}

_RESULT_KEYS = (
    *("done", "should_checkpoint", "training_iteration", "time_this_iter_s", "time_total_s", "timestamp", "trial_id"),
    *("timesteps_this_iter", "timesteps_total", "episodes_this_iter", "episodes_total", "episode_reward_mean"),
    *("mean_loss", "mean_accuracy"),
)

TUNE: dict[str, Any] = {
    "Trainable": Trainable,
    "Checkpoint": Checkpoint,
    "report": report,
    "get_checkpoint": get_checkpoint,
    "checkpoint_dir": StagedCheckpoint,
    "get_context": Context,
    "is_session_enabled": ray_session.is_enabled,
    "get_session": get_session,
    "_get_session": get_session,
    "_in_tune_session": ray_session.is_enabled,
    "with_parameters": with_parameters,
    "with_resources": lambda trainable, resources=None: trainable,
    "register_trainable": _nothing,
    "PublicAPI": _annotation,
    "DeveloperAPI": _annotation,
    "DEFAULT_METRIC": "_metric",
    **{key.upper(): key for key in _RESULT_KEYS},
    # `ray.air.session` had the context's methods as functions.
    **{name: getattr(Context(), name) for name in vars(Context) if name.startswith("get_")},
}
