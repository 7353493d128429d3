"""Finding which part of an object cannot be pickled, since pickle's own error names only a type."""

from __future__ import annotations

import inspect
from typing import Any, Iterator

_MAX_DEPTH = 12
_MAX_PARTS = 1000


class _Discard:
    def write(self, _data: Any) -> None:
        pass


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if inspect.ismethod(value):
        yield from (("self", value.__self__), (value.__name__, value.__func__))
    elif inspect.isfunction(value):
        used = inspect.getclosurevars(value)
        yield from {**used.globals, **used.nonlocals}.items()
    elif isinstance(value, dict):
        yield from ((str(key), each) for key, each in value.items())
    elif isinstance(value, (list, tuple)):
        # These have no name that would help.
        yield from (("", each) for each in value)
    elif not inspect.ismodule(value):
        members = getattr(value, "__dict__", {})
        yield from ((name, each) for name, each in members.items() if name not in ("__dict__", "__weakref__"))
        yield from (("", base) for base in getattr(value, "__bases__", ()))


def culprit(value: Any, pickler: Any) -> str:
    """Such as ", because of model > lock", or nothing."""
    seen = {id(value)}

    def fails(part: Any) -> bool:
        if id(part) in seen:
            return False
        seen.add(id(part))
        try:
            pickler.dump(part, _Discard())
        except Exception:
            return True
        return False

    names = []
    for _ in range(_MAX_DEPTH):
        found = next((part for part, _ in zip(_parts(value), range(_MAX_PARTS)) if fails(part[1])), None)
        if found is None:
            break
        name, value = found
        names += [name] if name else []
    return f", because of {' > '.join(names)}" if names else ""
