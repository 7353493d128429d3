"""Expressions as JSON. `Expression` in facts.ts describes the result."""

from __future__ import annotations

import ast
import math
import string
from typing import Any, Dict

Json = Dict[str, Any]

UNKNOWN: Json = {"kind": "unknown"}


def literal(value: object) -> Json:
    is_json = value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value))
    return {"kind": "value", "value": value, "isFloat": isinstance(value, float)} if is_json else UNKNOWN


def dotted(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return None


def operation(operator: ast.AST, *operands: ast.AST) -> Json:
    return {"kind": "operation", "operator": type(operator).__name__, "operands": [encode(it) for it in operands]}


def encode(node: ast.AST | None) -> Json:
    if node is None:
        return UNKNOWN
    name = dotted(node)
    if name:
        return {"kind": "name", "name": name}
    if isinstance(node, ast.Constant):
        return literal(node.value)
    if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
        return {"kind": "list", "items": [encode(item) for item in node.elts]}
    if isinstance(node, ast.Dict):
        return {"kind": "map", "entries": [[encode(k), encode(node.values[i])] for i, k in enumerate(node.keys)]}
    if isinstance(node, ast.Call):
        return formatted(node) or call(node)
    if isinstance(node, ast.Subscript):
        return {"kind": "index", "of": encode(node.value), "key": encode(node.slice)}
    if isinstance(node, ast.JoinedStr):
        return {"kind": "text", "parts": [encode(part) for part in node.values]}
    # Python 3.8 wraps a subscript's key in an `Index`.
    if isinstance(node, ast.FormattedValue) or type(node).__name__ == "Index":
        return encode(vars(node)["value"])
    if isinstance(node, ast.BinOp):
        return operation(node.op, node.left, node.right)
    if isinstance(node, ast.UnaryOp):
        return operation(node.op, node.operand)
    if isinstance(node, ast.BoolOp):
        return operation(node.op, *node.values)
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        return operation(node.ops[0], node.left, *node.comparators)
    if isinstance(node, ast.IfExp):
        return operation(node, node.test, node.body, node.orelse)
    if isinstance(node, ast.ListComp) and len(node.generators) == 1:
        loop = node.generators[0]
        return operation(node, node.elt, loop.target, loop.iter, *loop.ifs)
    return UNKNOWN


def call(node: ast.Call) -> Json:
    function = node.func
    owner = function.value if isinstance(function, ast.Attribute) else None
    return {
        "kind": "call",
        "name": function.attr if isinstance(function, ast.Attribute) else dotted(function) or "",
        "owner": encode(owner),
        "args": [encode(argument) for argument in node.args],
        "keywords": {keyword.arg or "**": encode(keyword.value) for keyword in node.keywords},
    }


def formatted(node: ast.Call) -> Json | None:
    """`"loss {}".format(x)` in the form of the f-string that means the same."""
    function = node.func
    if not (isinstance(function, ast.Attribute) and function.attr == "format"):
        return None
    if not (isinstance(function.value, ast.Constant) and isinstance(function.value.value, str)):
        return None
    try:
        fields = list(string.Formatter().parse(function.value.value))
    except ValueError:
        return None
    values = {str(index): argument for index, argument in enumerate(node.args)}
    values.update({keyword.arg: keyword.value for keyword in node.keywords if keyword.arg})
    unnamed = iter(node.args)
    parts = []
    for text, field, _, _ in fields:
        parts.append(literal(text))
        if field is not None:
            parts.append(encode(values.get(field) if field else next(unnamed, None)))
    return {"kind": "text", "parts": parts}
