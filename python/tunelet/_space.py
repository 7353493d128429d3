"""Turns a config with domains in it into an Experiment's parameters, and the tree that `_configs` builds it from."""

from __future__ import annotations

import copy
import math
import re
from typing import TYPE_CHECKING, Any, Iterator, Tuple

from ._configs import is_label
from ._domains import Categorical, Domain, Function, Normal, Range
from ._errors import TuneletError

if TYPE_CHECKING:
    from ._configs import Tree

Path = Tuple[Any, ...]
_LABEL_LENGTH = 80


def as_domain(value: Any) -> Domain | None:
    if isinstance(value, dict) and "grid_search" in value:  # what Ray's `grid_search` returns
        return Categorical(value["grid_search"], grid=True)
    return value if isinstance(value, Domain) else None


def _items(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, (list, tuple)) else []


def domains_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, Domain]]:
    """Not those inside a choice."""
    domain = as_domain(value)
    if domain is not None:
        yield path, domain
    else:
        for key, item in _items(value):
            if isinstance(item, (Domain, dict, list, tuple)):
                yield from domains_in(item, (*path, key))


def has_domain(value: Any) -> bool:
    return next(domains_in(value), None) is not None


def value_at(config: Any, path: Path) -> Any:
    for key in path:
        config = config[key]
    return config


def with_value(config: Any, path: Path, value: Any) -> Any:
    """A copy along the path."""
    if not path:
        return value
    key, rest = path[0], path[1:]
    changed = list(config) if isinstance(config, tuple) else copy.copy(config)
    changed[key] = with_value(config.get(key, {}) if isinstance(config, dict) else config[key], rest, value)
    if isinstance(config, tuple):
        return type(config)(*changed) if hasattr(config, "_fields") else tuple(changed)
    return changed


def describe(value: Any) -> str:
    """The same in each run of a program, so without addresses."""
    if isinstance(value, Domain):
        return "*"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {describe(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(describe, value)) + "]"
    if isinstance(value, (set, frozenset)):
        return "{" + ", ".join(sorted(map(describe, value))) + "}"
    name = getattr(value, "__name__", None)
    return name if isinstance(name, str) else re.sub(r" at 0x\w+", "", " ".join(str(value).split()))


def _label(value: Any) -> Any:
    plain = value.item() if type(value).__module__ == "numpy" and getattr(value, "ndim", 1) == 0 else value
    if isinstance(plain, bool) or (type(plain) in (int, float) and abs(plain) < 2**53 and math.isfinite(plain)):
        return plain
    text = plain if type(plain) is str else describe(plain)
    return text.encode(errors="replace").decode()[:_LABEL_LENGTH]


def _labels(values: list[Any]) -> list[Any]:
    labels: dict[tuple[bool, Any], None] = {}
    for index, label in enumerate(map(_label, values)):
        while (isinstance(label, bool), label) in labels:
            label = f"{label} #{index + 1}"
        labels[isinstance(label, bool), label] = None
    return [label for _, label in labels]


def is_same(a: Any, b: Any) -> bool:
    try:
        return a is b or is_label(a, b) is True or bool(getattr(a == b, "ndim", 1) == 0 and a == b)
    except (ValueError, RuntimeError):  # arrays
        return False


class Space:
    def __init__(self, config: Any) -> None:
        self.parameters: list[dict[str, Any]] = []
        # Of the parameters that are not inside a choice.
        self.names: dict[Path, str] = {}
        self._choices: dict[Path, list[tuple[Any, Any]]] = {}
        self.tree = self._tree(config, (), "", None)

    def parameter_value(self, path: Path, value: Any) -> Any:
        """What the parameter is, when the config has this value."""
        if path not in self._choices:
            return value.item() if hasattr(value, "item") else value
        for label, option in self._choices[path]:
            if is_same(option, value):
                return label
        raise TuneletError(f"{describe(value)} is not among the choices of {self.names[path]}")

    def _tree(self, value: Any, path: Path, name: str, when: dict[str, Any] | None) -> Tree:
        domain = as_domain(value)
        if domain is not None:
            return self._parameter(domain, path, name, when)
        if not has_domain(value):
            return ("value", value)
        items = [(key, self._tree(item, (*path, key), _joined(name, key), when)) for key, item in _items(value)]
        if not isinstance(value, dict):
            return ("list", type(value), [item for _, item in items])
        empty = copy.copy(value)
        empty.clear()
        return ("dict", empty, items)

    def _parameter(self, domain: Domain, path: Path, name: str, when: dict[str, Any] | None) -> Tree:
        while any(each["name"] == name for each in self.parameters):
            name += "_"
        if when is None:
            self.names[path] = name
        if domain.when:
            parent = (*path[:-1], domain.when[0])
            when = {
                "parameter": self.names[parent],
                "in": [self.parameter_value(parent, each) for each in domain.when[1]],
            }
        parameter: dict[str, Any] = {"name": name, **({"when": when} if when else {})}
        self.parameters.append(parameter)
        if isinstance(domain, (Range, Normal)):
            parameter.update(domain.fields())
            return ("number", name, domain.kind)
        if not isinstance(domain, Categorical):
            what = "sample_from" if isinstance(domain, Function) else type(domain).__name__
            raise TuneletError(
                f"{name}: {what} cannot be used here, since its values are not known before it is called"
            )
        options = list(zip(_labels(domain.categories), domain.categories))
        self._choices[path] = options
        parameter.update({"choice": [label for label, _ in options], **({"grid": True} if domain.grid else {})})
        trees = [
            (label, self._tree(option, (*path, index), f"{name}[{index}]", {"parameter": name, "in": [label]}))
            for index, (label, option) in enumerate(options)
        ]
        return ("choice", name, trees)


def _joined(name: str, key: Any) -> str:
    """A part that is a number would make a list of the config, and a slash would nest it."""
    part = re.sub(r"[/\x00-\x1f]", ".", str(key))
    if not part or part.isdigit() or part == "__proto__":
        return f"{name}[{part}]"
    return f"{name}/{part}" if name else part
