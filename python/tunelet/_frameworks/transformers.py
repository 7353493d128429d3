"""Tunelet's callback for Hugging Face's Trainer, and the change to `Trainer.train` that attaches it and resumes."""

from __future__ import annotations

import functools
import json
import math
import os
import tempfile
from pathlib import Path
from typing import Any

from transformers.trainer_callback import TrainerCallback

from .. import _protocol
from . import is_chosen
from .handover import Handover, claim_the_run, require_every_pod

_STATE_FILE = "trainer_state.json"


def _steps_in_epoch(loader: Any, args: Any) -> int | None:
    try:
        return max(1, math.ceil(len(loader) / int(args.gradient_accumulation_steps)))
    except TypeError:
        return None


class TuneletCallback(TrainerCallback):  # type: ignore[misc]
    """Reports what the Trainer logs, and saves a checkpoint when Tunelet asks for one."""

    _trainer: Any = None
    _handover: Handover
    _is_training = False
    # A changed batch size converts `global_step`. With this added, the reported step still only counts up.
    _step_offset = 0

    def begin(self, trainer: Any, scratch: str) -> str | None:
        """Returns the folder to resume from."""
        self._trainer, handover = trainer, Handover()
        self._handover, self._step_offset = handover, handover.saved.get("stepOffset", 0)
        if handover.changed and trainer.is_deepspeed_enabled:
            handover.refuse("DeepSpeed restores the optimizer by itself")
        handover.before_model_loads(trainer.model if trainer.model_init is None else None, [])
        load = trainer._load_optimizer_and_scheduler

        def load_optimizer(folder: str | None) -> None:
            self._note_optimizer()
            load(folder)

        if handover.folder:
            trainer._load_optimizer_and_scheduler = load_optimizer
        return (
            self._converted(Path(handover.folder), Path(scratch))
            if handover.folder and handover.changed
            else handover.folder
        )

    def _converted(self, folder: Path, view: Path) -> str:
        """The checkpoint, with a state that says how many of this trial's steps its epochs are."""
        trainer, handover = self._trainer, self._handover
        state = json.loads((folder / _STATE_FILE).read_text(encoding="utf-8"))
        before, now = handover.saved["steps"], _steps_in_epoch(trainer.get_train_dataloader(), trainer.args)
        if before != now:
            if trainer.args.max_steps > 0 or not now:
                handover.refuse("with max_steps, another batch size would move the count of epochs")
            step = round(state["global_step"] * now / before)
            self._step_offset += state["global_step"] - step
            state["global_step"] = step
        # The donor's best model is in its own output folder.
        state.update(
            {key: None for key in state if key.startswith("best_")}, train_batch_size=trainer._train_batch_size
        )
        (view / _STATE_FILE).write_text(json.dumps(state), encoding="utf-8")
        for path in folder.iterdir():
            if path.name != _STATE_FILE:
                (view / path.name).symlink_to(path)
        return str(view)

    def _note_optimizer(self) -> None:
        trainer = self._trainer
        schedulers = [getattr(trainer.lr_scheduler, "scheduler", trainer.lr_scheduler)]
        self._handover.before_optimizers_load(trainer.model, [(trainer.optimizer, schedulers)])

    def on_train_begin(self, args: Any, state: Any, _control: Any, train_dataloader: Any, **_: Any) -> None:
        if self._trainer is None:
            return
        if not self._handover.folder:
            self._note_optimizer()
        self._handover.after_load(lambda _count: int(state.global_step))
        if self._handover.changed and hasattr(state, "compute_steps"):
            state.compute_steps(args, state.max_steps)
        self._steps, self._first_step = _steps_in_epoch(train_dataloader, args), state.global_step
        self._is_training = True
        _protocol.ready(self._save, state.is_world_process_zero)

    def on_log(self, _args: Any, state: Any, _control: Any, logs: dict[str, Any], **_: Any) -> None:
        # The summary comes after `load_best_model_at_end`, and `eval_on_start` before any training.
        self._is_training = self._is_training and "train_runtime" not in logs
        if self._trainer is None or (self._is_training and state.global_step == self._first_step):
            return
        clock = {"epoch": state.epoch, "step": state.global_step + self._step_offset} if self._is_training else None
        if clock and state.global_step >= state.max_steps:
            clock["done"] = True
        self._handover.send(dict(logs), clock, state.is_world_process_zero)
        if self._is_training:
            _protocol.ready(self._save, state.is_world_process_zero)

    def _save(self, folder: str) -> None:
        """As the Trainer's own checkpoint, without its rotation, and so that `from_pretrained` takes the folder."""
        trainer = self._trainer
        trainer.save_model(folder, _internal_call=True)
        for name in ("_save_optimizer_and_scheduler", "_save_scaler", "_save_rng_state"):
            if hasattr(trainer, name):
                getattr(trainer, name)(folder)
        if trainer.args.should_save:
            trainer.state.save_to_json(os.path.join(folder, _STATE_FILE))
            self._handover.write(folder, steps=self._steps, stepOffset=self._step_offset)
        trainer.accelerator.wait_for_everyone()


@functools.lru_cache(maxsize=None)
def patch(library: Any) -> None:
    train = library.Trainer.train

    @functools.wraps(train)
    def train_in_a_trial(trainer: Any, resume_from_checkpoint: Any = None, *arguments: Any, **options: Any) -> Any:
        own = [each for each in trainer.callback_handler.callbacks if isinstance(each, TuneletCallback)]
        if not _protocol.is_command() or not (own or is_chosen("transformers")):
            return train(trainer, resume_from_checkpoint, *arguments, **options)
        claim_the_run("train")
        require_every_pod(trainer.args.world_size, "Start it with torchrun, and one process for each GPU.")
        callback = own[0] if own else TuneletCallback()
        if not own:
            trainer.add_callback(callback)
        with tempfile.TemporaryDirectory(prefix="tunelet-checkpoint-") as scratch:
            folder = callback.begin(trainer, scratch)
            try:
                return train(trainer, folder or resume_from_checkpoint, *arguments, **options)
            except Exception as error:
                if not callback._is_training:
                    callback._handover.explain(error)
                raise

    library.Trainer.train = train_in_a_trial
