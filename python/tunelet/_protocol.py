"""A command's side of the runner's protocol (docs/commands.md). Outside a trial, each function does nothing."""

from __future__ import annotations

import itertools
import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, NoReturn

_asked = itertools.count(1)


def is_command() -> bool:
    return "TUNELET_CONTROL_DIR" in os.environ


def config() -> dict[str, Any]:
    with open(os.environ["TUNELET_CONFIG"], encoding="utf-8") as file:
        return dict(json.load(file))


def pods() -> int:
    """`workers.podsPerTrial`."""
    return int(os.environ.get("TUNELET_PODS", 1))


def resume_folder() -> str | None:
    return os.environ.get("TUNELET_RESUME_FROM") or None


def _say(line: str) -> None:
    """Not through `sys.stdout`, which a progress bar may have replaced, and left in the middle of a line."""
    if is_command():
        with open(1, "wb", closefd=False) as output:
            output.write(f"\ntunelet:{line}\n".encode())


def _plain(value: Any) -> Any:
    if hasattr(value, "numpy") and not hasattr(value, "tolist"):
        value = value.numpy()
    return value.tolist() if hasattr(value, "tolist") else float(value) if hasattr(value, "__float__") else str(value)


def _marked(value: Any) -> Any:
    return {"$float": {"NaN": "nan", "Infinity": "inf", "-Infinity": "-inf"}[value]}


def send(metrics: dict[str, Any]) -> None:
    _say(f"result {json.dumps(json.loads(json.dumps(metrics, default=_plain), parse_constant=_marked))}")


def warn(message: str) -> None:
    _say(f"warn {json.dumps(message)}")


def refuse(message: str) -> NoReturn:
    """Fails the trial without a retry."""
    _say(f"refuse {json.dumps(message)}")
    raise RuntimeError(message)


def ready(save: Callable[[str], object], leads: bool = True) -> None:
    """Waits for the runner, and saves if it asks. Every rank calls this, and one of them `leads`."""
    while is_command():
        number = next(_asked)
        if pods() > 1:
            _say(f"waiting {number} {os.getpid()}")
        if leads:
            _say(f"ready {number}")
        answer = os.path.join(os.environ["TUNELET_CONTROL_DIR"], str(number))
        pause = 0.0005
        while not os.path.exists(answer):
            time.sleep(pause)
            pause = min(0.02, 1.5 * pause)
        with open(answer, encoding="utf-8") as file:
            folder = file.read()
        if not folder:
            return
        save(folder)
