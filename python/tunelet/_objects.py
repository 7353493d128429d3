"""Pickling what a driver hands to its trials. A large object is stored once, and only its name travels in a config."""

from __future__ import annotations

import functools
import os
import pickle
import sys

from ._errors import TuneletError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, BinaryIO

MIB = 1024 * 1024
# Every trial loads the trainable and the whole search space.
CODE_LIMIT = 100 * MIB
OBJECT_LIMIT = 4096 * MIB

# Where the stored objects are. A trial sets it; a driver makes a temporary one.
folders: list[str] = []
# By digest: the stored objects that an object refers to.
_needs: dict[str, set[str]] = {}
_being_pickled: list[set[str]] = []


@functools.lru_cache(maxsize=None)
def cloudpickle() -> ModuleType:
    import importlib

    for name in ("cloudpickle", "ray.cloudpickle"):
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        if "CloudPickler" in vars(module):
            return module
    raise TuneletError(
        f"sending a trainable to its trials needs cloudpickle: {sys.executable} -m pip install cloudpickle"
    )


@functools.lru_cache(maxsize=None)
def _pickler_class() -> Any:
    """cloudpickle drops the file names of code, which a trial's traceback needs."""
    import collections
    import marshal
    import types

    base = cloudpickle().CloudPickler
    own = {types.CodeType: lambda code: (marshal.loads, (marshal.dumps(code),))}
    return type("Pickler", (base,), {"dispatch_table": collections.ChainMap(own, base.dispatch_table)})


class _TooLarge(Exception):
    pass


class _Output:
    """Stops at the limit, before the rest is written."""

    def __init__(self, file: BinaryIO, limit: int) -> None:
        import hashlib

        self._file, self._left, self.hash = file, limit, hashlib.sha256()

    def write(self, data: Any) -> None:
        data = data.raw() if isinstance(data, pickle.PickleBuffer) else data
        self._left -= len(data)
        if self._left < 0:
            raise _TooLarge
        self.hash.update(data)
        self._file.write(data)


def dump(value: Any, path: str, what: str, limit: int = CODE_LIMIT) -> tuple[str, set[str]]:
    """Returns the file's digest, and the digests of the stored objects that it needs."""
    pickler = cloudpickle()
    _being_pickled.append(set())
    try:
        with open(path, "wb") as file:
            output = _Output(file, limit)
            _pickler_class()(output, protocol=5).dump(value)
        return output.hash.hexdigest(), _being_pickled[-1]
    except _TooLarge:
        advice = "Pass data with tune.with_parameters, ray.put or tunelet.tune's `data`"
        advice = advice if limit == CODE_LIMIT else "Put it on the volume, and let trials read it from there"
        raise TuneletError(f"{what} takes over {limit // MIB} MiB when pickled, which is the limit. {advice}") from None
    except OSError:
        raise
    except Exception as error:
        from ._unpicklable import culprit

        raise TuneletError(
            f"{what} cannot be sent to a trial{culprit(value, pickler)}: {error}. Create it in the trainable"
        ) from error
    finally:
        _being_pickled.pop()


def load(path: str) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


class Stored:
    """A reference to a stored object."""

    def __init__(self, digest: str) -> None:
        self.digest = digest

    def __reduce__(self) -> tuple[Any, ...]:
        if _being_pickled:
            _being_pickled[-1].update({self.digest}, _needs.get(self.digest, ()))
        return Stored, (self.digest,)

    def __repr__(self) -> str:
        return f"ObjectRef({self.digest[:16]})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stored) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __class_getitem__(cls, _item: Any) -> type:
        return cls

    def path(self) -> str:
        paths = [os.path.join(folder, self.digest) for folder in folders]
        found = next(filter(os.path.exists, paths), None)
        if found is None:
            raise TuneletError(f"{self} was stored by another run of the program, and only its trials can read it")
        return found

    def get(self) -> Any:
        """A new copy each time, so what one trial changes never reaches the next."""
        return load(self.path())


@functools.lru_cache(maxsize=None)
def _own_folder() -> Any:
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix="tunelet-objects-")
    folders.append(folder.name)
    return folder


def store(value: Any, what: str) -> Stored:
    draft = os.path.join(_own_folder().name, os.urandom(8).hex())
    try:
        digest, needs = dump(value, draft, what, OBJECT_LIMIT)
    except BaseException:
        if os.path.exists(draft):
            os.remove(draft)
        raise
    os.replace(draft, os.path.join(_own_folder().name, digest))
    _needs[digest] = needs
    return Stored(digest)


def with_data(trainable: Any, data: dict[str, Any]) -> Any:
    """The trainable, with further arguments for the function or for `setup`."""
    stored = {name: store(value, f"the argument {name}") for name, value in data.items()}

    def arguments() -> dict[str, Any]:
        return {name: each.get() for name, each in stored.items()}

    def setup(self: Any, config: Any) -> None:
        trainable.setup(self, config, **arguments())

    if not isinstance(trainable, type):
        return functools.wraps(trainable)(lambda config: trainable(config, **arguments()))
    return type(trainable.__name__, (trainable,), {"setup": setup, "__module__": trainable.__module__})
