"""Prints what a script's source says, as JSON. Nothing of the script is imported or run.

Usage: facts.py SCRIPT [FILE_OR_MODULE...]. The script's own modules are read too, and so are the further ones named.
"""

from __future__ import annotations

import ast
import json
import sys
from importlib import metadata
from pathlib import Path
from typing import Any, Sequence

from aliases import Aliases
from expressions import UNKNOWN, Json, call, dotted, encode

MAX_FILES = 60
MAX_BYTES = 3 * 1024 * 1024
# A script in src/ or tools/ often imports from the project's root.
PARENTS_SEARCHED = 2


def leaves_by_comparison(node: ast.If) -> bool:
    """As `if score <= best: continue`. Every later fact repeats such a test, so other tests are left out."""
    compares = any(isinstance(it, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)) for it in ast.walk(node.test))
    return compares and isinstance(node.body[-1], (ast.Continue, ast.Break, ast.Return))


class Facts(ast.NodeVisitor):
    def __init__(self) -> None:
        self.found: dict[str, list[Any]] = {
            key: [] for key in ("calls", "assignments", "returns", "reads", "functions", "classes", "imports", "texts")
        }
        self.place: Json = {"file": 0, "scope": "", "loops": [], "conditions": []}

    def add(self, key: str, **fact: Any) -> None:
        self.found[key].append({**fact, "place": self.place})

    def visit_within(self, body: Sequence[ast.AST], **changes: Any) -> None:
        outer = self.place
        self.place = {**outer, **changes}
        for statement in body:
            self.visit(statement)
            if isinstance(statement, ast.If) and leaves_by_comparison(statement):
                passed = [*self.place.get("passed", []), {"test": encode(statement.test), "holds": False}]
                self.place = {**self.place, "passed": passed}
        self.place = outer

    def visit_definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        scope = f"{self.place['scope']}.{node.name}".lstrip(".")
        self.visit_within(node.body, scope=scope, loops=[], conditions=[], passed=[])

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        positional = [*node.args.posonlyargs, *node.args.args]
        defaults = [*[None] * (len(positional) - len(node.args.defaults)), *node.args.defaults, *node.args.kw_defaults]
        parameters = [
            {"name": it.arg, "annotation": encode(it.annotation), "value": defaults[index] and encode(defaults[index])}
            for index, it in enumerate([*positional, *node.args.kwonlyargs])
        ]
        decorators = [encode(it) for it in node.decorator_list]
        self.add("functions", name=node.name, parameters=parameters, decorators=decorators)
        self.visit_definition(node)

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self.visit_FunctionDef(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.add("classes", name=node.name, bases=[dotted(base) or "" for base in node.bases])
        self.visit_definition(node)

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        loop = {"variable": dotted(node.target) or "", "over": encode(node.iter)}
        self.visit_within(node.body + node.orelse, loops=[*self.place["loops"], loop])

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.DictComp) -> None:
        loops = [{"variable": dotted(loop.target) or "", "over": encode(loop.iter)} for loop in node.generators]
        for loop in node.generators:
            self.visit(loop)
        body = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self.visit_within(body, loops=[*self.place["loops"], *loops])

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> None:
        self.visit_ListComp(node)

    def visit_DictComp(self, node: ast.DictComp) -> None:
        self.visit_ListComp(node)

    def visit_While(self, node: ast.While) -> None:
        self.visit(node.test)
        self.visit_within(node.body + node.orelse, loops=[*self.place["loops"], {"variable": "", "over": UNKNOWN}])

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        for body, holds in ((node.body, True), (node.orelse, False)):
            self.visit_within(body, conditions=[*self.place["conditions"], {"test": encode(node.test), "holds": holds}])

    def visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self.add("assignments", target=encode(target), value=encode(node.value), annotation=None)
        self.visit(node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        value = node.value and encode(node.value)
        self.add("assignments", target=encode(node.target), value=value, annotation=encode(node.annotation))
        if node.value:
            self.visit(node.value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.add("assignments", target=encode(node.target), value=UNKNOWN, annotation=None)
        self.visit(node.value)

    def visit_Return(self, node: ast.Return | ast.Yield) -> None:
        self.add("returns", value=encode(node.value))
        self.generic_visit(node)

    def visit_Yield(self, node: ast.Yield) -> None:
        self.visit_Return(node)

    def visit_Call(self, node: ast.Call) -> None:
        self.add("calls", **call(node))
        self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript | ast.Attribute | ast.Compare) -> None:
        self.add("reads", value=encode(node))
        self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.visit_Subscript(node)

    def visit_Compare(self, node: ast.Compare) -> None:
        self.visit_Subscript(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str) and len(node.value) < 256:
            self.found["texts"].append(node.value)

    def visit_Import(self, node: ast.Import) -> None:
        self.found["imports"] += [alias.name for alias in node.names]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = node.module or ""
        self.found["imports"] += [module, *(f"{module}.{alias.name}".lstrip(".") for alias in node.names)]


def find_module(name: str, roots: list[Path]) -> Path | None:
    if name.endswith(".py") and Path(name).is_file():
        return Path(name)
    stem = name.replace(".", "/").strip("/")
    paths = (root / it for root in roots for it in (f"{stem}.py", f"{stem}/__init__.py"))
    return next((path for path in paths if path.is_file() and path.stat().st_size <= MAX_BYTES), None)


def installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def read(script: Path, further: list[str]) -> Json:
    roots = list(script.parents)[: PARENTS_SEARCHED + 1]
    facts = Facts()
    files = [script]
    for index, path in enumerate(files):
        known = len(facts.found["imports"])
        try:
            facts.visit_within(Aliases().visit(ast.parse(path.read_bytes(), str(path))).body, file=index)
        except (SyntaxError, ValueError, RecursionError, OSError) as error:
            # The script may never import a module that is broken.
            if index == 0:
                return {"error": f"Python {sys.version.split()[0]} cannot read it: {error}"}
        for name in [*(further if index == 0 else []), *facts.found["imports"][known:]]:
            module = find_module(name, [path.parent, *roots])
            if module and module not in files and len(files) < MAX_FILES:
                files.append(module)
    return {**facts.found, "files": [str(path) for path in files], "transformers": installed_version("transformers")}


if __name__ == "__main__":
    print(json.dumps(read(Path(sys.argv[1]), sys.argv[2:])))
