"""Under Optuna an objective shares its program's variables. In a trial it has copies, so relying on that must show."""

from __future__ import annotations

import dis
import functools
import inspect
from typing import Any, Iterator

from .._command import tell
from .._errors import TuneletError

_MAX_FUNCTIONS = 50


def _uses(function: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(function, functools.partial):
        yield from (*(("an argument", each) for each in (function.func, *function.args)), *function.keywords.items())
    elif inspect.isfunction(function):
        found = inspect.getclosurevars(function)
        yield from {**found.globals, **found.nonlocals}.items()
    else:
        owner = getattr(function, "__self__", function)
        yield from ((f"self.{name}", value) for name, value in getattr(owner, "__dict__", {}).items())
        yield "", getattr(function, "__func__", type(function).__call__)


def _assigned(function: Any) -> Iterator[str]:
    previous = None
    for step in dis.get_instructions(function) if inspect.isfunction(function) else ():
        if step.opname == "STORE_GLOBAL" or (
            step.opname == "STORE_DEREF" and step.argval in function.__code__.co_freevars
        ):
            yield step.argval
        elif step.opname == "STORE_ATTR" and previous == "self":
            yield f"self.{step.argval}"
        previous = step.argval[-1] if isinstance(step.argval, tuple) and step.argval else step.argval


def check(objective: Any, study: Any) -> None:
    functions = [objective]
    changed: set[str] = set()
    for function in functions:
        changed.update(_assigned(function))
        for name, value in _uses(function):
            if value is study and not name.startswith("self."):
                raise TuneletError(f"the objective uses the study, as {name}, and a trial runs apart from its study")
            if isinstance(value, (list, dict, set)) and not value:
                changed.add(name)
            is_own = inspect.isfunction(value) and "site-packages" not in value.__code__.co_filename
            if is_own and value not in functions and len(functions) < _MAX_FUNCTIONS:
                functions.append(value)
    if changed:
        tell(
            f"warning: trials run in other processes, so what the objective stores in {', '.join(sorted(changed))} "
            "does not reach this program. Store it with trial.set_user_attr"
        )
