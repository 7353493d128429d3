"""Whether there is a Ray Tune session, as libraries ask before they report.

`import ray` always works here, so a library such as Ultralytics turns on its Ray callback by itself. As under Ray, its
reports count in a function, and are dropped in a class, whose results are what `step` returns.
"""

from __future__ import annotations

import os
import sys

from . import functions, loader, trial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

_noted: set[str] = set()


def note_once(text: str) -> None:
    if text not in _noted:
        _noted.add(text)
        os.write(2, f"tunelet: {text}\n".encode(errors="backslashreplace"))


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_library(frame: FrameType) -> bool:
    folders = frame.f_code.co_filename.split(os.sep)
    return _package(frame) != loader.package and ("site-packages" in folders or "dist-packages" in folders)


def takes_reports_of(caller: FrameType) -> bool:
    """A generator's results are what it yields, so a library's reports would count each epoch twice."""
    function = functions.current()
    return function is not None and not (function.yields and is_library(caller))


def drops_report_of(caller: FrameType) -> bool:
    """The trainable's own misplaced report stays an error, and so does one that a child process would lose."""
    if takes_reports_of(caller) or _package(caller) == loader.package:
        return False
    if functions.is_forked() or not trial.exists():
        return False
    source = caller.f_globals.get("__name__")
    note_once(f"ignoring what {source} reports to Ray Tune: only a running function that does not yield takes that")
    return True


def is_enabled() -> bool:
    return takes_reports_of(sys._getframe(1))


def is_initialized() -> bool:
    """A library that believed in a cluster would send work to it."""
    return not is_library(sys._getframe(1))
