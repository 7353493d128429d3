"""Answers `import ray` and every import below it, whether or not Ray is installed.

The real Ray takes seconds to import and starts a cluster at its first use, so it is never loaded.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

# These come from an installed Ray, if there is one. They need nothing of it but its public names.
_INSTALLED = ("ray.cloudpickle", "ray.tune.examples", "ray.tune.utils.mock_trainable")


class _Finder:
    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "ray" or name.startswith(tuple(f"{package}." for package in _INSTALLED)):
            return None
        if name in _INSTALLED:
            installed = PathFinder.find_spec("ray")
            roots = (installed and installed.submodule_search_locations) or []
            found = PathFinder.find_spec(name, ["/".join([root, *name.split(".")[1:-1]]) for root in roots])
            if found is not None:
                return found
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        from .ray_names import module_for

        return module_for(spec.name)

    def exec_module(self, _module: ModuleType) -> None:
        pass


def install() -> None:
    sys.meta_path.insert(0, _Finder())
