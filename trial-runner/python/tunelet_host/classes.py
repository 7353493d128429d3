"""Driving a class trainable through Ray Tune's life cycle."""

from __future__ import annotations

import os
from time import perf_counter

from . import checkpoints, hooks, results, trial, wandb_runs
from .errors import InvalidTrainable, print_ignored
from .trainable import Trainable, add_members, deep_copy, defines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .channel import Message


class ClassDriver:
    def __init__(self, trainable_class: Any) -> None:
        if not defines(trainable_class, "step"):
            raise InvalidTrainable(f"the class {trainable_class.__name__} has no step method")
        self._class = trainable_class
        self._instance: Any = None
        self._logs_results = issubclass(trainable_class, Trainable) and defines(trainable_class, "log_result")
        self.capabilities: Message = {
            "kind": "class",
            "canSave": defines(trainable_class, "save_checkpoint"),
            "canReset": defines(trainable_class, "reset_config"),
            "canExport": defines(trainable_class, "export_model") or defines(trainable_class, "_export_model"),
        }

    def start(self, request: Message) -> bool:
        first_config = hooks.read_config(request.get("donorConfig") or request["config"])
        if self._instance is None:
            trial.Trial(request).enter()
            wandb_runs.read_variables()
            self._instance = self._construct(first_config)
        elif not self._reuse(trial.Trial(request), first_config):
            return False
        if request.get("restore"):
            self._restore(request["restore"])
        return not request.get("donorConfig") or self._reset(hooks.read_config(request["config"]))

    def _construct(self, config: dict[str, Any]) -> Any:
        if issubclass(self._class, Trainable):
            return self._class(config=config)
        add_members(self._class)
        instance = self._class(deep_copy(config)) if _needs_argument(self._class) else self._class()
        vars(instance).setdefault("config", config)
        if defines(self._class, "setup"):
            instance.setup(deep_copy(config))
        return instance

    def _reuse(self, new_trial: trial.Trial, config: dict[str, Any]) -> bool:
        instance = self._instance
        old_trial, old_config = trial.current(), instance.config
        new_trial.enter()
        try:
            same = new_trial.name == old_trial.name
            if self._reset(config) if same else wandb_runs.hand_over(lambda: self._reset(config)):
                instance._iteration, instance._time_total, instance._stop_called = 0, 0.0, False
                return True
        except Exception as error:
            print_ignored(error, "reset_config, so the trial gets a fresh process. It")
        # `cleanup` comes next, and belongs to the old trial.
        instance.config = old_config
        old_trial.enter()
        return False

    def _reset(self, config: dict[str, Any]) -> bool:
        self._instance.config = config
        return bool(self.capabilities["canReset"] and self._instance.reset_config(config))

    def _restore(self, restore: Message) -> None:
        if not defines(self._class, "load_checkpoint"):
            raise InvalidTrainable(f"{self._class.__name__} has no load_checkpoint to read {restore['dir']} with")
        self._instance._iteration = restore["iteration"]
        self._instance._time_total = float(restore["totalSeconds"])
        self._instance.load_checkpoint(checkpoints.returned_by(restore["dir"]))

    def step(self) -> Message:
        instance = self._instance
        began = perf_counter()
        returned = instance.step()
        seconds = perf_counter() - began
        metrics = results.copy_result(returned, "step()")
        instance._iteration += 1
        instance._time_total = results.fill_in(metrics, instance._iteration, seconds, instance._time_total)
        if self._logs_results:
            instance.log_result(metrics)
        reply = {"type": "result", "metrics": metrics, "seconds": seconds}
        if getattr(instance, "_stop_called", False):
            reply["done"] = True
        if metrics.get("should_checkpoint"):
            reply["wantsSave"] = True
        return reply

    def save(self, folder: str) -> None:
        if self.capabilities["canSave"]:
            from .background import run_to_its_end

            checkpoints.keep_returned(folder, run_to_its_end(lambda: self._instance.save_checkpoint(folder), folder))

    def export(self, folder: str) -> None:
        export = getattr(self._instance, "export_model", None) or self._instance._export_model
        arguments = _export_arguments(export, folder)
        previous = os.getcwd()
        # A method that takes no folder can only write into the working directory.
        os.chdir(previous if folder in arguments else folder)
        try:
            export(*arguments)
        finally:
            os.chdir(previous)

    def end(self) -> None:
        """The instance keeps what it has open until `reset_config` or `cleanup`."""

    def close(self) -> None:
        instance, self._instance = self._instance, None
        # Ray ends a trainable with `stop`, so an override may release things there.
        if isinstance(instance, Trainable) and not instance._stop_called:
            instance.stop()
        if instance is not None and defines(self._class, "cleanup"):
            instance.cleanup()


def _needs_argument(plain_class: Any) -> bool:
    if plain_class.__init__ is object.__init__:
        return False
    import inspect

    return any(
        each.name == "config" or (each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD)
        for each in inspect.signature(plain_class).parameters.values()
    )


def _export_arguments(export: Any, folder: str) -> list[Any]:
    """Ray's `(export_formats, export_dir)`, or the class's own `(export_dir)`, in any order."""
    import inspect

    parameters = inspect.signature(export).parameters.values()
    if any(each.kind == each.VAR_POSITIONAL for each in parameters):
        return [["model"], folder]
    arguments: list[Any] = []
    for each in parameters:
        if each.kind > each.POSITIONAL_OR_KEYWORD:
            break
        if "format" in each.name:
            arguments.append(["model"] if each.default is each.empty else each.default)
        elif folder not in arguments:
            arguments.append(folder)
        else:
            break
    return arguments
