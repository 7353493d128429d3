"""A trial imports the program's modules anew. Settings that the program has put into them since, such as its parsed
arguments, would silently be back at their defaults."""

from __future__ import annotations

import functools
import sys

from ._import_hooks import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable

_MAX_ITEMS = 1000
_MAX_DEPTH = 4


def _is_setting(value: Any, depth: int = 0) -> bool:
    kind = type(value)
    if value is None or kind in (bool, int, float) or kind.__module__.startswith("pathlib"):
        return True
    if kind is str:
        return len(value) < _MAX_ITEMS
    if kind.__name__ in ("Namespace", "SimpleNamespace") or hasattr(kind, "__dataclass_fields__"):
        value, kind = getattr(value, "__dict__", ()), dict
    if kind not in (dict, list, tuple) or len(value) > _MAX_ITEMS or depth == _MAX_DEPTH:
        return False
    return all(_is_setting(item, depth + 1) for item in (value.items() if isinstance(value, dict) else value))


def settings_of(modules: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {
        module: {
            name: value for name, value in vars(sys.modules[module]).items() if name[:2] != "__" and _is_setting(value)
        }
        for module in modules
        if module not in ("__main__", "__mp_main__")
    }


def _update(settings: dict[str, Any], module: Any) -> None:
    # An equal one stays, since other modules may hold that very object.
    vars(module).update(
        {name: value for name, value in settings.items() if repr(vars(module).get(name)) != repr(value)}
    )


def restore(settings: dict[str, dict[str, Any]]) -> None:
    for module, own in settings.items():
        after_import(module, functools.partial(_update, own))
