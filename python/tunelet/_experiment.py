"""Reading an experiment, on a cluster or in a local folder, through the command line."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

from ._command import output_of, parse
from ._errors import TuneletError
from ._tables import frame

_GROUPS = ("parameters", "metrics", "attributes")


@dataclass
class Trial:
    name: str
    phase: str
    # The first objective, if it is finite.
    value: float | None
    iteration: int
    parameters: dict[str, Any]
    metrics: dict[str, Any]
    reason: str | None
    message: str | None = field(repr=False)
    # What the function got. Known only in the result of `tune`.
    config: Any = field(repr=False)


class Experiment:
    """Each use reads it again, so a running experiment shows its latest state."""

    def __init__(self, name: str, options: dict[str, Any], config_of: Callable[[Any], Any] | None = None) -> None:
        self.name = name
        self._options = [f"--{flag}={os.fspath(value)}" for flag, value in options.items() if value is not None]
        self._config_of = config_of

    def __repr__(self) -> str:
        return f"Experiment({self.name!r})"

    def _output(self, command: str, *flags: str) -> str:
        return output_of(command, *self._options, *flags, "--", self.name)

    def _rows(self, *flags: str) -> list[dict[str, Any]]:
        return list(parse(self._output("results", "-o", "json", *flags)))

    def _trial(self, row: dict[str, Any]) -> Trial:
        config = self._config_of(row["parameters"]) if self._config_of else None
        known = {name: row.get(name) for name in ("value", "reason", "message")}
        return Trial(
            row["trial"],
            row["phase"],
            iteration=row["iteration"],
            parameters=row["parameters"],
            metrics=row["metrics"],
            config=config,
            **known,
        )

    @property
    def trials(self) -> list[Trial]:
        """Best first."""
        return [self._trial(row) for row in self._rows()]

    @property
    def best(self) -> Trial:
        """It prints the experiment's warnings."""
        name = parse(self._output("best", "-o", "json"))["trial"]
        return self._trial(self._rows(f"--trial={name}")[0])

    def dataframe(self) -> Any:
        """A row for each trial, best first, with columns such as `parameters/lr` and `metrics/loss`."""
        return frame([_flat(row) for row in self._rows()])

    def steps(self, trial: Trial | str | int | None = None) -> Any:
        """A row for each result, of all trials or of one."""
        return frame([_flat(row) for row in self._rows("--steps", *_trial_flag(trial))])

    def download(
        self, to: str | os.PathLike[str] | None = None, trial: Trial | str | int | None = None, what: str = "checkpoint"
    ) -> Path:
        """Copies a trial's `checkpoint`, `logs` or exported `model` into a new folder, by default a temporary one."""
        if what not in ("checkpoint", "logs", "model"):
            raise TuneletError(f"what must be checkpoint, logs or model, not {what!r}")
        folder = Path(tempfile.mkdtemp(prefix="tunelet-download-"), what) if to is None else Path(to).expanduser()
        self._output(
            "download", f"--to={folder}", *_trial_flag(trial), *([] if what == "checkpoint" else [f"--{what}"])
        )
        return folder


def _trial_flag(trial: Trial | str | int | None) -> list[str]:
    return [] if trial is None else [f"--trial={getattr(trial, 'name', trial)}"]


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    grouped = {f"{group}/{name}": value for group in _GROUPS for name, value in row.get(group, {}).items()}
    return {**{name: value for name, value in row.items() if name not in _GROUPS}, **grouped}


def open(
    experiment: str | os.PathLike[str],
    *,
    namespace: str | None = None,
    context: str | None = None,
    kubeconfig: str | os.PathLike[str] | None = None,
    claim: str | None = None,
) -> Experiment:
    """`experiment` is a name on the cluster, or a local run's folder."""
    name = os.path.expanduser(experiment)
    options = {"namespace": namespace, "context": context, "kubeconfig": kubeconfig, "claim": claim}
    opened = Experiment(os.path.abspath(name) if os.path.isdir(name) else name, options)
    opened._rows()
    return opened
