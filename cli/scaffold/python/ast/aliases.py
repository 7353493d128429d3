"""Rewrites `add = parser.add_argument; add("--lr")` as the call that it stands for."""

from __future__ import annotations

import ast
import re

from expressions import dotted

DECLARES = re.compile(r"add_argument|add_option|option|argument|DEFINE_\w+|suggest_\w+")


class Aliases(ast.NodeTransformer):
    def __init__(self) -> None:
        self.known: dict[str, ast.Call] = {}

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        value = node.value
        if isinstance(value, ast.Call) and dotted(value.func) in ("partial", "functools.partial") and value.args:
            meant = ast.Call(value.args[0], value.args[1:], value.keywords)
        else:
            meant = ast.Call(value, [], [])
        for name in filter(None, map(dotted, node.targets)):
            if isinstance(meant.func, ast.Attribute) and DECLARES.fullmatch(meant.func.attr):
                self.known[name] = meant
            else:
                self.known.pop(name, None)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        meant = self.known.get(dotted(node.func) or "")
        return ast.Call(meant.func, meant.args + node.args, meant.keywords + node.keywords) if meant else node
