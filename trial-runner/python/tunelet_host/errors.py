"""Turning an exception into a `failed` reply."""

from __future__ import annotations

import errno
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Message

_MAX_MESSAGE = 1000
_MAX_TRACEBACK = 16_000


class InvalidTrainable(Exception):
    """The target is not something that can be trained."""


class InvalidResult(Exception):
    """The trainable returned something that cannot be used."""


class NotUnderTunelet(RuntimeError, AttributeError):
    """A part of Ray that needs a Ray cluster was used. It is an AttributeError too, so that `hasattr` works."""


def describe(error: BaseException, loading: bool) -> Message:
    if isinstance(error, InvalidResult):
        stage = "result"
    # An import inside a method fails on each retry too.
    elif loading or isinstance(error, (InvalidTrainable, NotUnderTunelet, ModuleNotFoundError, SyntaxError)):
        stage = "load"
    else:
        stage = "call"
    reply = {"type": "failed", "stage": stage, "message": _headline(error), "traceback": _traceback(error)}
    if isinstance(error, OSError) and error.errno is not None and error.errno in errno.errorcode:
        reply["code"] = errno.errorcode[error.errno]
    return reply


def print_ignored(error: BaseException, where: str) -> None:
    """For an error that must not change the trial's outcome."""
    os.write(2, f"tunelet: {where} raised:\n{_traceback(error)}".encode(errors="backslashreplace"))


def _headline(error: BaseException) -> str:
    try:
        text = " ".join(str(error).split())
    except Exception:
        text = ""
    if not isinstance(error, (InvalidTrainable, InvalidResult)):
        text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return text[:_MAX_MESSAGE]


def _traceback(error: BaseException) -> str:
    import traceback

    report = traceback.TracebackException.from_exception(error)
    internal = (
        os.path.dirname(__file__),
        "<frozen importlib",
        os.path.join(os.path.dirname(os.__file__), "importlib"),
    )
    user_frames = [frame for frame in report.stack if not frame.filename.startswith(internal)]
    if user_frames or isinstance(error, SyntaxError):
        report.stack[:] = user_frames
    return "".join(report.format())[-_MAX_TRACEBACK:]
