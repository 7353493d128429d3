"""One Weights & Biases run for each trial, also in a process that runs several.

W&B reads its variables once in a process, and `wandb.init` returns the run that is still open. Nothing here imports it.
"""

from __future__ import annotations

import os
import sys

from .errors import print_ignored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_SETTINGS = {"run_id": "RUN_ID", "run_name": "NAME", "run_group": "RUN_GROUP", "resume": "RESUME"}

# What the trainable's module did with W&B as it was imported, before there was a trial.
_set_up_at_import = False
_run_of_import: Any = None


def _wandb() -> Any:
    """A folder of runs called `wandb` can be imported too."""
    module = sys.modules.get("wandb")
    return module if hasattr(module, "init") else None


def _open_run() -> Any:
    return getattr(_wandb(), "run", None)


def on_imported() -> None:
    global _set_up_at_import, _run_of_import
    # W&B has no public way to ask this that does not set it up.
    module = sys.modules.get("wandb.sdk.wandb_setup")
    session = getattr(module, "_singleton", None) or getattr(getattr(module, "_WandbSetup", None), "_instance", None)
    _set_up_at_import = getattr(session, "_settings", None) is not None
    _run_of_import = _open_run()


def outlives_trial() -> bool:
    """Whether a run is open that the next trial would log into."""
    if _open_run() is not None:
        os.write(2, b"tunelet: the previous trial's W&B run is still open, so this trial gets a fresh process\n")
    return _open_run() is not None


def finish() -> None:
    """Finish the trial's run, as the end of its process would."""
    try:
        if _open_run() is not None and _open_run() is not _run_of_import:
            _wandb().finish()
    except Exception as error:
        print_ignored(error, "wandb.finish")


def read_variables() -> None:
    """Make the next `wandb.init` use the current trial's variables."""
    wandb = _wandb()
    if wandb is None or _open_run() is not None:
        return
    if _set_up_at_import:
        # A teardown would forget what the module chose, such as a server or offline mode.
        values = {name: os.environ.get(f"WANDB_{variable}") for name, variable in _SETTINGS.items()}
        wandb.setup(wandb.Settings(**{name: value for name, value in values.items() if value}))
    elif hasattr(wandb, "teardown"):
        wandb.teardown()


def hand_over(reset: Callable[[], bool]) -> bool:
    """Run a class's `reset_config` for a new trial. It may still write to the old run, and then open the next."""
    if _open_run() is None:
        read_variables()
        return reset()
    wandb = _wandb()
    init, opened = wandb.init, False

    def init_next(*args: Any, **kwargs: Any) -> Any:
        nonlocal opened
        if not opened:
            opened = True
            wandb.finish()
            read_variables()
        return init(*args, **kwargs)

    wandb.init = init_next
    try:
        accepted = reset()
    finally:
        wandb.init = init
    if not accepted or opened:
        return accepted
    if outlives_trial():
        return False
    read_variables()
    return True
