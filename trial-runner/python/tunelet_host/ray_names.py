"""What each name in Ray's modules is: the real thing, or a placeholder that can be imported but not used."""

from __future__ import annotations

import importlib
from types import ModuleType

from . import hooks, ray_api, ray_callbacks
from .errors import NotUnderTunelet

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Modules call these as they are imported, to describe a search or a task. Only using what they return is an error.
_DESCRIPTIONS = {
    *("uniform", "quniform", "loguniform", "qloguniform", "randn", "qrandn", "randint", "qrandint"),
    *("lograndint", "qlograndint", "choice", "grid_search", "sample_from", "remote", "method"),
}


def _refuse(name: str) -> NoReturn:
    if hooks.driver_name is not None:
        raise NotUnderTunelet(
            f"{name} is not available under Tunelet, which runs Ray Tune's trials but starts no Ray cluster"
        )
    raise NotUnderTunelet(
        f"{name} is not available under Tunelet, which starts no Ray cluster and takes the search from the "
        'Experiment. Move code that launches Ray below `if __name__ == "__main__":`, and report with tune.report. '
        "Or run the whole program with `tunelet exec`"
    )


class _PlaceholderType(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or cls.__module__ != __name__:
            raise AttributeError(name)
        return name if name.isupper() else _placeholder(f"{cls.__qualname__}.{name}", callable_=False)


class _Placeholder(metaclass=_PlaceholderType):
    """It can be subclassed, put in an annotation and constructed."""

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        pass

    def __class_getitem__(cls, _item: Any) -> type:
        return cls

    def __getattr__(self, name: str) -> NoReturn:
        _refuse(f"{type(self).__qualname__}.{name}")

    def __call__(self, *_args: Any, **_kwargs: Any) -> _Placeholder:
        """As in `@ray.remote(num_gpus=1)`."""
        return self


def _placeholder(name: str, callable_: bool = True) -> type:
    members: dict[str, Any] = {"__module__": __name__, "__qualname__": name}
    if not callable_:
        members["__init__"] = lambda *_args, **_kwargs: _refuse(name)
    return _PlaceholderType(name.rpartition(".")[2], (_Placeholder,), members)


class _RayModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__" and hooks.driver_name and (names := hooks.driver_name(self.__name__, name)):
            return names
        if name.startswith("__"):
            raise AttributeError(name)
        value = _resolve(self.__name__, name)
        setattr(self, name, value)
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled function takes along the modules that it uses."""
        return importlib.import_module, (self.__name__,)

    def __call__(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        """`tune.run` cannot be distinguished from `tune.schedulers` until it is called."""
        _refuse(self.__name__)


def _resolve(module: str, name: str) -> Any:
    path = f"{module}.{name}"
    if hooks.driver_name is not None and (found := hooks.driver_name(module, name)) is not None:
        return found
    if module == "ray" and name in ray_api.CORE:
        return ray_api.CORE[name]
    # Ray has moved these between `tune`, `train` and `air` over the years, so the module does not matter.
    if name in ray_api.TUNE:
        return ray_api.TUNE[name]
    if callback := ray_callbacks.find(module, name):
        return callback
    if name.endswith(("Error", "Exception")):
        return type(name, (Exception,), {})
    if name in _DESCRIPTIONS or name.lstrip("_")[:1].isupper():
        # A framework callback that did nothing would lose the trial's reports without any message.
        return _placeholder(path, callable_=not path.startswith("ray.tune.integration."))
    return importlib.import_module(path)


def module_for(name: str) -> ModuleType:
    module = _RayModule(name)
    if name == "ray":
        vars(module)["__version__"] = ray_api.VERSION
    elif name == "ray.cloudpickle":
        try:
            pickler = importlib.import_module("cloudpickle")
        except ImportError:
            pickler = importlib.import_module("pickle")
        vars(module).update({key: value for key, value in vars(pickler).items() if not key.startswith("_")})
    return module
