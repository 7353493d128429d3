"""A trial's config, from its parameters.

A config may contain any object, and a parameter only JSON. So the driver stores a tree of plain tuples:

    ("value", object)
    ("number", name, type)
    ("choice", name, [(label, tree), ...])
    ("dict", empty dict, [(key, tree), ...])     a key whose parameter is inactive is left out
    ("list", type, [tree, ...])
    ("call", function, tree)                     what the function makes of that tree's value
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Tuple

    Tree = Tuple[Any, ...]


def is_label(label: object, value: object) -> bool:
    """1.0 may have become 1 on its way, and Python takes True for 1."""
    return label == value and isinstance(label, bool) == isinstance(value, bool)


def build(tree: Tree, value_of: Callable[[str], Any]) -> Any:
    """`value_of` raises KeyError for an inactive parameter."""
    kind = tree[0]
    if kind == "value":
        return tree[1]
    if kind == "number":
        return tree[2](value_of(tree[1]))
    if kind == "choice":
        value = value_of(tree[1])
        return build(next(option for label, option in tree[2] if is_label(label, value)), value_of)
    if kind == "call":
        return tree[1](build(tree[2], value_of))
    if kind == "list":
        items = [build(item, value_of) for item in tree[2]]
        return tree[1](*items) if hasattr(tree[1], "_fields") else tree[1](items)
    config = tree[1].copy()
    for key, item in tree[2]:
        try:  # noqa: SIM105
            config[key] = build(item, value_of)
        except KeyError:
            pass
    return config
