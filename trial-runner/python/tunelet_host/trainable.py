"""What `ray.tune.Trainable` is under Tunelet."""

from __future__ import annotations

from . import trial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class _Computed:
    """A property that an attribute of the same name overrides, such as a class's own `self.iteration`."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, _owner: type | None = None) -> Any:
        return self if instance is None else self._compute(instance)


class Trainable:
    _iteration = 0
    _time_total = 0.0
    _stop_called = False

    iteration = _Computed(lambda self: self._iteration)
    training_iteration = _Computed(lambda self: self._iteration)
    logdir = _Computed(lambda _: trial.current().log_dir)
    trial_id = _Computed(lambda _: trial.current().name)
    trial_name = _Computed(lambda _: trial.current().name)

    def __init__(self, config: dict[str, Any] | None = None, *_args: Any, **_kwargs: Any) -> None:
        self.config = config or {}
        self.setup(deep_copy(self.config))

    def setup(self, config: dict[str, Any]) -> None:
        pass

    def step(self) -> dict[str, Any]:
        raise NotImplementedError

    def save_checkpoint(self, checkpoint_dir: str) -> Any:
        raise NotImplementedError

    def load_checkpoint(self, checkpoint: Any) -> None:
        raise NotImplementedError

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return False

    def export_model(self, export_formats: list[str] | str, export_dir: str | None = None) -> Any:
        formats = [export_formats] if isinstance(export_formats, str) else export_formats
        return self._export_model(formats, export_dir or self.logdir)

    def _export_model(self, export_formats: list[str], export_dir: str) -> Any:
        return {}

    def log_result(self, result: dict[str, Any]) -> None:
        pass

    def cleanup(self) -> None:
        pass

    def restore(self, checkpoint: Any) -> None:
        """For a driver that loads a result's checkpoint. The host itself calls `load_checkpoint`."""
        from .checkpoints import returned_by

        self.load_checkpoint(returned_by(str(getattr(checkpoint, "path", checkpoint))))

    def get_config(self) -> dict[str, Any]:
        return self.config

    def stop(self) -> None:
        """End the trial after this step. `cleanup` waits until then, so that a last checkpoint can be saved."""
        self._stop_called = True


_ADDED = ("_iteration", "_time_total", "iteration", "training_iteration", "logdir", "trial_id", "trial_name", "stop")


def add_members(plain_class: type) -> None:
    """Add the members of `Trainable` to a class that does not inherit them. A generated subclass would not pickle."""
    for name in _ADDED:
        if not hasattr(plain_class, name):
            setattr(plain_class, name, vars(Trainable)[name])


def defines(trainable_class: type, method: str) -> bool:
    found = getattr(trainable_class, method, None)
    return callable(found) and found is not getattr(Trainable, method)


def deep_copy(config: dict[str, Any]) -> dict[str, Any]:
    import copy

    return copy.deepcopy(config)
