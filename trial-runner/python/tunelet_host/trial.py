"""The trial that this process is running: its names, its folder and its environment."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Message

LAUNCH_FOLDER = os.getcwd()


class Trial:
    def __init__(self, start: Message) -> None:
        self.name: str = start["context"]["trialId"]
        self.log_dir: str = start["context"]["logDir"]
        self._env: dict[str, str] = start["env"]
        self._defaults: dict[str, str] = {"TUNE_ORIG_WORKING_DIR": LAUNCH_FOLDER, **start["defaults"]}
        self._replaced: dict[str, str | None] = {}

    def enter(self) -> None:
        global _current
        if _current is not None:
            _current._leave()
        _current = self
        wanted = {name: value for name, value in self._defaults.items() if name not in os.environ}
        wanted.update(self._env)
        self._replaced = {name: os.environ.get(name) for name in wanted}
        os.environ.update(wanted)
        os.chdir(LAUNCH_FOLDER if os.environ.get("RAY_CHDIR_TO_TRIAL_DIR") == "0" else self.log_dir)

    def _leave(self) -> None:
        for name, value in self._replaced.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


_current: Trial | None = None


def exists() -> bool:
    return _current is not None


def current() -> Trial:
    if _current is None:
        raise RuntimeError("no trial is running here: this is known only inside a trainable, not while it is imported")
    return _current
