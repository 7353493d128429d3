"""Ray's callbacks and reporters. Callbacks run in the driver, after the fact, so they cannot change a trial."""

from __future__ import annotations

from typing import Any


def _nothing(*_args: Any, **_info: Any) -> None:
    pass


class Callback:
    setup = on_step_begin = on_step_end = on_experiment_end = get_state = set_state = _nothing
    on_trial_start = on_trial_restore = on_trial_save = on_trial_result = _nothing
    on_trial_complete = on_trial_recover = on_trial_error = on_checkpoint = _nothing


class LoggerCallback(Callback):
    log_trial_start = log_trial_restore = log_trial_save = log_trial_result = log_trial_end = _nothing

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **_info: Any) -> None:
        self.log_trial_start(trial)

    def on_trial_save(self, iteration: int, trials: Any, trial: Any, **_info: Any) -> None:
        self.log_trial_save(trial)

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **_info: Any) -> None:
        self.log_trial_result(iteration, trial, result)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_info: Any) -> None:
        self.log_trial_end(trial, failed=False)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_info: Any) -> None:
        self.log_trial_end(trial, failed=True)


class TBXLoggerCallback(Callback):
    """Every trial has event files already."""


class CSVLoggerCallback(Callback):
    def setup(self, **_info: Any) -> None:
        from .._command import note

        note(f"{type(self).__name__} writes no file here; `tunelet results --steps` gives the same as CSV or JSON")


class JsonLoggerCallback(CSVLoggerCallback):
    pass


class CLIReporter:
    """Tunelet prints its own progress."""

    __init__ = add_metric_column = add_parameter_column = _nothing


JupyterNotebookReporter = CLIReporter
