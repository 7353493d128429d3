"""Finding the class or function that `trainable.python` names."""

from __future__ import annotations

import importlib
import os
import sys

from .errors import InvalidTrainable
from .trial import LAUNCH_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

# The top-level package of the trainable's module. Code outside it may be a library's.
package = ""


def load(target: str) -> Any:
    global package
    source, _, name = target.rpartition(":")
    if not source or not name:
        raise InvalidTrainable(f"trainable.python must be module:name or file.py:name, not {target!r}")
    _put_launch_folder_first()
    # A module that parses its arguments as it is imported must not see the host's.
    sys.argv[:] = [source]
    found: Any = _import_file(source) if source.endswith(".py") else importlib.import_module(source)
    package = found.__name__.partition(".")[0]
    for part in name.split("."):
        if not hasattr(found, part):
            raise InvalidTrainable(f"{source} has no {name}; it defines {_candidates(found)}")
        found = getattr(found, part)
    if source == f"{__package__}.payload":
        package = str(getattr(found, "__module__", "")).partition(".")[0]
    if not callable(found):
        raise InvalidTrainable(f"{target} is of type {type(found).__name__}, but must be a class or a function")
    return found


def _put_launch_folder_first() -> None:
    # The host's folder stays, last, for multiprocessing's spawned children. Relative entries would move with `chdir`.
    own = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    others = [entry for entry in map(os.path.abspath, sys.path) if entry != own]
    sys.path[:] = [LAUNCH_FOLDER, *others, own]


def _import_file(source: str) -> ModuleType:
    """Import it under the name that `import` would give it, so that pickle and child processes find it again."""
    path = os.path.abspath(source)
    if not os.path.isfile(path):
        raise InvalidTrainable(f"there is no file {source} in {LAUNCH_FOLDER}")
    folder, file = os.path.split(path)
    parts = [file[: -len(".py")]]
    root = folder
    while os.path.isfile(os.path.join(root, "__init__.py")) and os.path.basename(root).isidentifier():
        root, package = os.path.split(root)
        parts.insert(0, package)
    sys.path[:0] = [root] if root == folder else [root, folder]
    if len(parts) > 1:
        return importlib.import_module(".".join(parts))

    from importlib.machinery import ModuleSpec, SourceFileLoader

    name = parts[0] if parts[0] not in sys.modules and "." not in parts[0] else "tunelet_trainable"
    loader = SourceFileLoader(name, path)
    module = sys.modules[name] = type(sys)(name)
    module.__file__, module.__loader__, module.__spec__ = path, loader, ModuleSpec(name, loader, origin=path)
    loader.exec_module(module)
    return module


def _candidates(scope: Any) -> str:
    names = [
        name
        for name, value in vars(scope).items()
        if callable(value) and getattr(value, "__module__", None) == getattr(scope, "__name__", None)
    ]
    return ", ".join(names) or "no class or function"
