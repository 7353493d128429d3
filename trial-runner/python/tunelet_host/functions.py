"""Driving a function trainable.

The function runs on the main thread, and each `report` answers the runner from inside it. So a result costs no
switch between threads, and an offered checkpoint is copied while its temporary folder still exists.
"""

from __future__ import annotations

import os
from _thread import allocate_lock
from time import perf_counter
from types import GeneratorType

from . import checkpoints, hooks, results, trial, wandb_runs
from .errors import InvalidTrainable, print_ignored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from .channel import Message


class Unwind(SystemExit):
    """Leaves the function from its `report`. Like Ray's, it passes through `except Exception`."""


class FunctionDriver:
    def __init__(self, function: Callable[..., Any], deliver: Callable[[Message], bool]) -> None:
        """`deliver` sends a result, and returns when the runner wants the next one (true) or no more (false)."""
        self.capabilities: Message = {"kind": "function", "canSave": True, "canReset": True, "canExport": False}
        self.checkpoint: str | None = None
        self.yields = False
        self._function = function
        self._deliver = deliver
        self._pid = os.getpid()
        self._reporting = allocate_lock()
        self._offered: str | None = None
        # Set by `tunelet.checkpoint`: the function can save at each result.
        self.save_on_request: Callable[[str], None] | None = None

    def start(self, request: Message) -> bool:
        if trial.exists() and wandb_runs.outlives_trial():
            return False
        trial.Trial(request).enter()
        wandb_runs.read_variables()
        restore = request.get("restore") or {"dir": None, "iteration": 0, "totalSeconds": 0}
        self.checkpoint = restore["dir"]
        self.iteration: int = restore["iteration"]
        self._total_seconds = float(restore["totalSeconds"])
        self._config = hooks.read_config(request["config"])
        self._called = self._unwinding = False
        self.save_on_request = None
        self._failure: Exception | None = None
        return True

    def step(self) -> Message | None:
        """Run the whole function. None means that it was unwound, with no step left to answer."""
        global _running
        if self._called:
            return {"type": "finished"}
        self._called, _running = True, self
        self._resumed = perf_counter()
        returned = None
        try:
            returned = self._call()
        except SystemExit as error:
            if error.code or os.getpid() != self._pid:
                raise
        except Exception as error:
            if "'dict' object has no attribute 'suggest_" in str(error):
                raise InvalidTrainable("the function takes an Optuna trial: set trainable.style to optuna") from error
            if not self._unwinding:
                raise
            print_ignored(error, "the function, while it was being stopped,")
        finally:
            _running = None
        if self._failure is not None:
            raise self._failure
        if self._unwinding:
            return None
        if returned is None or (isinstance(returned, dict) and not returned):
            return {"type": "finished"}
        return {**self._result(_named(returned), "the function"), "done": True}

    def _call(self) -> Any:
        code = getattr(self._function, "__code__", None)
        if code is not None and "checkpoint_dir" in code.co_varnames[1 : code.co_argcount]:  # before Ray 2.7
            returned = self._function(self._config, checkpoint_dir=self.checkpoint)
        else:
            returned = self._function(self._config)
        self.yields = isinstance(returned, GeneratorType)
        if not self.yields:
            return returned
        try:
            for metrics in returned:
                if metrics is not None:
                    self.report(_named(metrics), None, "the generator")
        finally:
            returned.close()
        return None

    def report(self, metrics: object, checkpoint: str | None, source: str = "report()") -> None:
        with self._reporting:
            if not self._unwinding:
                self._offered = checkpoint
                try:
                    self._unwinding = not self._deliver(self._result(metrics, source))
                except Exception as error:
                    # Raised in the function it could be caught there, and the runner would get no answer.
                    self._failure, self._unwinding = error, True
                self._offered = None
                self._resumed = perf_counter()
            if self._unwinding:
                raise Unwind

    def _result(self, reported: object, source: str) -> Message:
        seconds = perf_counter() - self._resumed
        metrics = results.copy_result(reported, source)
        if self._offered is not None and hooks.driver_name is not None:
            metrics["should_checkpoint"] = True
        self.iteration += 1
        self._total_seconds = results.fill_in(metrics, self.iteration, seconds, self._total_seconds)
        reply = {"type": "result", "metrics": metrics, "seconds": seconds, "wantsSave": self._offered is not None}
        return {**reply, "offersSave": True} if self.save_on_request else reply

    def save(self, folder: str) -> None:
        if self._offered is None and (save := self.save_on_request):
            from .background import run_to_its_end

            run_to_its_end(lambda: save(folder), folder)
        elif self._offered is not None:
            from .background import wait_until_written

            wait_until_written(self._offered, [], set())
            checkpoints.copy(self._offered, folder)
            if not checkpoints.is_empty(folder):
                self.checkpoint = folder

    def export(self, folder: str) -> None:
        """A function has no model to ask for."""

    def end(self) -> None:
        wandb_runs.finish()

    def close(self) -> None:
        """Unwinding has run the function's own `finally` blocks."""


def _named(value: Any) -> Any:
    """Ray's name for a bare number."""
    return {"_metric": value} if hasattr(value, "__float__") else value


_running: FunctionDriver | None = None


def is_forked() -> bool:
    return _running is not None and os.getpid() != _running._pid


def current() -> FunctionDriver | None:
    return None if is_forked() else _running


def running() -> FunctionDriver:
    if _running is None or is_forked():
        raise RuntimeError(
            "report() and get_checkpoint() work only inside a function trainable, and not in its child processes. "
            "A class returns its metrics from step()"
        )
    return _running
