"""Ray's callbacks for Lightning."""

from __future__ import annotations

import importlib
import sys
from importlib.util import find_spec

from ..ray_session import note_once
from . import reporting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# A Trainer takes only the callbacks of the name under which it was imported.
_PACKAGES = [name for name in ("lightning.pytorch", "pytorch_lightning") if name in sys.modules] or [
    "lightning.pytorch" if find_spec("lightning") else "pytorch_lightning"
]
_BASES = [importlib.import_module(name).Callback for name in _PACKAGES]


class TuneCallback(*_BASES):  # type: ignore[misc]
    def __init__(self, on: str | list[str] = "validation_end") -> None:
        self._on = reporting.check_hooks(reporting.as_list(on), _BASES[0])

    def _handle(self, trainer: Any, pl_module: Any) -> None:
        raise NotImplementedError


def _hook(when: str) -> Callable[..., None]:
    def hook(self: TuneCallback, trainer: Any, pl_module: Any = None, *_args: Any, **_kwargs: Any) -> None:
        if when in self._on:
            self._handle(trainer, pl_module)

    return hook


reporting.add_hooks(TuneCallback, _BASES[0], _hook)


class TuneReportCheckpointCallback(TuneCallback):
    def __init__(
        self,
        metrics: reporting.Wanted = None,
        filename: str = "checkpoint",
        save_checkpoints: bool = True,
        on: str | list[str] = "validation_end",
    ) -> None:
        super().__init__(on)
        self._metrics, self._filename, self._save_checkpoints = metrics, filename, save_checkpoints

    def _get_report_dict(self, trainer: Any, pl_module: Any) -> dict[str, Any]:
        logged = trainer.callback_metrics
        names = reporting.names_of(self._metrics, logged)
        for source in names.values():
            if source not in logged:
                note_once(f"Ray's callback leaves out {source}, which Lightning has not logged so far")
        return {name: logged[source].item() for name, source in names.items() if source in logged}

    def _handle(self, trainer: Any, pl_module: Any) -> None:
        if not trainer.sanity_checking and (metrics := self._get_report_dict(trainer, pl_module)):
            reporting.report(metrics, trainer.save_checkpoint if self._save_checkpoints else None, self._filename)


class TuneReportCallback(TuneReportCheckpointCallback):
    def __init__(self, metrics: reporting.Wanted = None, on: str | list[str] = "validation_end") -> None:
        super().__init__(metrics, save_checkpoints=False, on=on)


class RayTrainReportCallback(TuneReportCheckpointCallback):
    CHECKPOINT_NAME = "checkpoint.ckpt"

    def __init__(self, checkpoint_upload_mode: object = None) -> None:
        super().__init__(filename=self.CHECKPOINT_NAME, on="train_epoch_end")

    def _get_report_dict(self, trainer: Any, pl_module: Any) -> dict[str, Any]:
        position = {"epoch": trainer.current_epoch, "step": trainer.global_step}
        return {**super()._get_report_dict(trainer, pl_module), **position}
