"""Tunelet's callback for Lightning, and the change to `Trainer.fit` that attaches it and resumes."""

from __future__ import annotations

import functools
import importlib
import inspect
import math
import os
from typing import Any

from .. import _protocol
from . import is_chosen
from .handover import Handover, claim_the_run, require_every_pod

CHECKPOINT_FILE = "model.ckpt"


class _Hooks:
    """Reports each epoch and each validation, and saves a checkpoint when Tunelet asks for one."""

    _package: str
    _runs_last: bool
    _handover: Handover | None = None
    _is_training = False
    _batches = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _new, (self._package, self._runs_last), vars(self)

    def begin(self) -> Handover:
        self._handover = Handover()
        self._sent: dict[str, Any] = {}
        return self._handover

    def setup(self, trainer: Any, module: Any, stage: str) -> None:
        if self._handover and stage == "fit":
            self._handover.before_model_loads(module, [*trainer.callbacks, trainer.datamodule])

    def on_fit_start(self, trainer: Any, module: Any) -> None:
        if self._handover:
            if self._handover.changed and not trainer.strategy.lightning_restore_optimizer:
                self._handover.refuse(f"{type(trainer.strategy).__name__} restores the optimizer by itself")
            schedulers = [each.scheduler for each in trainer.lr_scheduler_configs]
            pairs = [(each, [s for s in schedulers if s.optimizer is each]) for each in trainer.optimizers]
            self._handover.before_optimizers_load(module, pairs)

    def on_train_start(self, trainer: Any, _module: Any) -> None:
        handover = self._handover
        if handover is None:
            return
        saved, batches = handover.saved, trainer.num_training_batches
        if handover.changed and saved["epoch"] % 1 and saved["batches"] != batches:
            handover.refuse("it was saved inside an epoch, and an epoch now has another number of batches")

        def rescale(count: int) -> int:
            follows_steps = count > saved["epoch"] + 1 and trainer.max_steps < 0 and math.isfinite(batches)
            return round(count * _steps_in_epoch(trainer) / saved["steps"]) if follows_steps else count

        handover.after_load(rescale)
        self._is_training = True
        self._ready(trainer)

    def on_train_batch_end(self, _trainer: Any, _module: Any, _outputs: Any, _batch: Any, batch_idx: int) -> None:
        self._batches = batch_idx + 1

    def on_validation_end(self, trainer: Any, _module: Any) -> None:
        # After an epoch's last batch, its training metrics are still to come.
        if not trainer.sanity_checking and not (self._is_training and trainer.is_last_batch):
            self._report(trainer)

    on_test_end = on_validation_end

    def on_train_epoch_end(self, trainer: Any, _module: Any) -> None:
        self._report(trainer)
        self._batches = 0

    def on_train_end(self, _trainer: Any, _module: Any) -> None:
        self._is_training = False

    def _epochs(self, trainer: Any) -> float:
        done = 1 if trainer.is_last_batch else self._batches / trainer.num_training_batches
        return float(trainer.current_epoch + done)

    def _report(self, trainer: Any) -> None:
        # A resumed run ends its saved epoch again, with no batch in it.
        if self._handover is None or (self._is_training and not self._batches):
            return
        # A metric stays in `callback_metrics` through epochs that do not measure it.
        logged = dict(trainer.callback_metrics)
        metrics = {name: value for name, value in logged.items() if value is not self._sent.get(name)}
        self._sent = logged
        if trainer.world_size > 1:
            metrics = _over_all_ranks(metrics)
        clock = {"epoch": self._epochs(trainer), "step": trainer.global_step} if self._is_training else None
        if clock and (0 < trainer.max_epochs <= clock["epoch"] or 0 < trainer.max_steps <= trainer.global_step):
            clock["done"] = True
        self._handover.send(metrics, clock, trainer.is_global_zero)
        if self._is_training:
            self._ready(trainer)

    def _ready(self, trainer: Any) -> None:
        def save(folder: str) -> None:
            trainer.save_checkpoint(os.path.join(folder, CHECKPOINT_FILE), weights_only=False)
            if self._handover and trainer.is_global_zero:
                lengths = {"batches": trainer.num_training_batches, "steps": _steps_in_epoch(trainer)}
                self._handover.write(folder, epoch=self._epochs(trainer), **lengths)

        _protocol.ready(save, trainer.is_global_zero)


def _over_all_ranks(metrics: dict[str, Any]) -> dict[str, Any]:
    """Without `sync_dist`, each rank has logged the mean of only its own part of the data."""
    distributed = importlib.import_module("torch.distributed")
    # XLA's processes have no such group.
    if not distributed.is_initialized():
        return metrics
    gathered: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(gathered, {name: float(value) for name, value in metrics.items()})
    values = {name: [each[name] for each in gathered if name in each] for name in metrics}
    return {name: own[0] if len(set(own)) == 1 else sum(own) / len(own) for name, own in values.items()}


def _steps_in_epoch(trainer: Any) -> float:
    steps = float(trainer.num_training_batches / trainer.accumulate_grad_batches)
    return math.ceil(steps) if math.isfinite(steps) else steps


@functools.lru_cache(maxsize=None)
def callback_class(package: str, runs_last: bool = False) -> Any:
    """Lightning calls a `Checkpoint` after the module's own hooks, but with one in the list it adds no default one."""
    callbacks = importlib.import_module(f"{package}.callbacks")
    members = {"_package": package, "_runs_last": runs_last, "__doc__": _Hooks.__doc__}
    return type("TuneletCallback", (_Hooks, callbacks.Checkpoint if runs_last else callbacks.Callback), members)


def _new(package: str, runs_last: bool) -> Any:
    return callback_class(package, runs_last)()


@functools.lru_cache(maxsize=None)
def patch(library: Any) -> None:
    fit = library.Trainer.fit
    signature = inspect.signature(fit)

    @functools.wraps(fit)
    def fit_in_a_trial(trainer: Any, *arguments: Any, **options: Any) -> Any:
        own = [each for each in trainer.callbacks if isinstance(each, _Hooks)]
        # `lr_find` and `scale_batch_size` call `fit` too.
        is_probe = any(getattr(each, "_early_exit", False) for each in trainer.callbacks)
        if is_probe or not _protocol.is_command() or not (own or is_chosen("lightning")):
            return fit(trainer, *arguments, **options)
        claim_the_run("fit")
        require_every_pod(trainer.num_nodes, "Leave num_nodes out of its Trainer, and use a distributed strategy.")
        callback = own[0] if own else _new(library.__name__, False)
        trainer.callbacks = [*(each for each in trainer.callbacks if each not in own), callback]
        handover = callback.begin()
        call = signature.bind(trainer, *arguments, **options)
        if handover.folder:
            call.arguments["ckpt_path"] = os.path.join(handover.folder, CHECKPOINT_FILE)
            call.arguments.update({"weights_only": False} if "weights_only" in signature.parameters else {})
        callback.__class__ = callback_class(library.__name__, True)
        try:
            return fit(*call.args, **call.kwargs)
        except Exception as error:
            if not callback._is_training:
                handover.explain(error)
            raise
        finally:
            callback.__class__ = callback_class(library.__name__)

    library.Trainer.fit = fit_in_a_trial
