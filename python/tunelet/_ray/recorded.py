"""What schedulers and searchers have in common: Tunelet reads their arguments, and calls none of their methods."""

from __future__ import annotations

from typing import Any, TypeVar

from .._errors import TuneletError

_Kind = TypeVar("_Kind")


def checked(value: Any, kind: type[_Kind], role: str) -> _Kind:
    """Refuses an object with logic of its own."""
    name = type(value).__name__
    if not isinstance(value, kind):
        raise TuneletError(f"the {role} {name} has no equivalent in Tunelet, which makes every decision itself")
    added = [each for each in type(value).__mro__[:-1] if not each.__module__.startswith(f"{__package__}.")]
    methods = [key for each in added for key, member in vars(each).items() if callable(member) and key != "__init__"]
    if methods:
        raise TuneletError(f"the {role} {name} defines {', '.join(methods)}, which Tunelet would never call")
    return value
