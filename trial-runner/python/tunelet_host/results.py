"""A trainable's result, as a line of the protocol."""

from __future__ import annotations

import json
from collections.abc import Mapping

from . import hooks
from .errors import InvalidResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .channel import Message

MAX_RESULT_BYTES = 1024 * 1024


def copy_result(result: object, source: str) -> dict[Any, Any]:
    """A copy, since some trainables return the same dict from every step."""
    if not isinstance(result, Mapping):
        found = "None" if result is None else f"a value of type {type(result).__name__}"
        raise InvalidResult(f"{source} gave {found}, but must give a dict of metrics, such as {{'loss': 0.5}}")
    return dict(result)


def fill_in(metrics: dict[Any, Any], iteration: int, seconds: float, seconds_before: float) -> float:
    """Add what Ray adds, and return the new total time."""
    if metrics.get("time_this_iter_s") is None:
        metrics["time_this_iter_s"] = seconds
    total = seconds_before + float(metrics["time_this_iter_s"])
    metrics["time_total_s"] = total
    metrics.setdefault("training_iteration", iteration)
    metrics.setdefault("done", False)
    if hooks.should_stop is not None and hooks.should_stop(metrics):
        metrics["done"] = True
    return total


def encode(reply: Message) -> bytes:
    try:
        text = _encode(reply)
    except (ValueError, TypeError):
        # The C encoder has no hook for a non-finite number or an unusual key.
        try:
            text = _encode(_plain(reply))
        except RecursionError:
            raise InvalidResult("the result contains itself, or is nested too deeply") from None
    line = text.encode(errors="backslashreplace")
    if len(line) > MAX_RESULT_BYTES:
        raise InvalidResult(f"the result takes {len(line)} bytes, over the limit of 1 MiB; write large values to files")
    return line


def _unwrap(value: Any) -> Any:
    """Convert a value that JSON cannot represent. The result may need to be converted again."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return list(value)
    if isinstance(value, type):
        return str(value)
    if hasattr(value, "tolist"):  # numpy, torch and JAX
        plain = value.tolist()
        if type(plain) is not type(value):
            return plain
    elif hasattr(value, "numpy"):  # TensorFlow
        return value.numpy()
    if hasattr(value, "__float__") and not isinstance(value, complex):
        return float(value)
    return str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if value - value == 0 else {"$float": repr(float(value))}
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, dict):
        return {key if isinstance(key, str) else str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return _plain(_unwrap(value))


_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"), default=_unwrap).encode
