"""`report` and `checkpoint`, which work alike in a command, in a function, and in a script that runs by itself."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from . import _protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Mapping

_save: Callable[[str], object] | None = None


def _function() -> Any:
    """The host's driver, inside a function trainable."""
    is_hosted = "tunelet_host.request_handler" in sys.modules or "tunelet_host.payload" in sys.modules
    return sys.modules["tunelet_host.functions"].running() if is_hosted else None


def leads() -> bool:
    # Processes that a script has spawned itself all inherit their pod's RANK.
    distributed = sys.modules.get("torch.distributed")
    if _protocol.pods() > 1 and distributed and distributed.is_available() and distributed.is_initialized():
        return bool(distributed.get_rank() == 0)
    return os.environ.get("RANK", "0") == "0"


def checkpoint(save: Callable[[Path], object], load: Callable[[Path], object]) -> int:
    """Call this once, before training. It loads the checkpoint to resume from, and returns the iterations in it, or 0.

    Both functions get a folder. A later `report` calls `save` when Tunelet needs a checkpoint. Apply the trial's
    parameters after this call, since loading an optimizer restores its old learning rate.
    """
    global _save

    def save_into(folder: str) -> None:
        save(Path(folder))

    function = _function()
    if function:
        function.save_on_request = save_into
        folder, iteration = function.checkpoint, function.iteration
    else:
        _save = save_into
        folder, iteration = _protocol.resume_folder(), int(os.environ.get("TUNELET_ITERATION", 0))
    if folder:
        load(Path(folder))
    if not function:
        _protocol.ready(save_into, leads())
    return int(iteration)


def report(metrics: Mapping[str, Any] | None = None, /, **named: Any) -> None:
    """Reports one result. If Tunelet ends the trial at it, this call may not return."""
    result = {**(metrics or {}), **named}
    function = _function()
    if function:
        function.report(result, None)
        return
    if leads():
        _protocol.send(result)
    if _save:
        _protocol.ready(_save, leads())
