"""A checkpoint's folder: what `save_checkpoint` returned, and who may read and delete it."""

from __future__ import annotations

import os
import stat

from .errors import InvalidResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Ray's name, so that `checkpoints.from` reads a checkpoint that Ray wrote.
VALUE_FILE = "_dict_checkpoint.pkl"
_PATH_FILE = "_returned_path.txt"
_RUNNERS_FILES = ".tunelet-"


def keep_returned(folder: str, returned: Any) -> None:
    """Record what `load_checkpoint` is to get, when that is not the folder itself."""
    if isinstance(returned, (str, os.PathLike)):
        path = os.fspath(returned)
        inside = os.path.relpath(os.path.realpath(os.path.join(folder, path)), os.path.realpath(folder))
        if inside.split(os.sep)[0] == os.pardir:
            raise InvalidResult(f"save_checkpoint returned {path}, which is outside the folder that it got, {folder}")
        if inside != os.curdir and not is_empty(folder):
            with open(os.path.join(folder, _PATH_FILE), "wb") as file:
                file.write(os.fsencode(inside))
    elif isinstance(returned, dict):
        if returned or not is_empty(folder):
            write_value(folder, returned)
    # Beside files, any other value is what the last call happened to return, and Ray drops it too.
    elif returned is not None and not isinstance(returned, bool) and is_empty(folder):
        write_value(folder, returned)


def returned_by(folder: str) -> Any:
    names = os.listdir(folder)
    if VALUE_FILE in names:
        return read_value(folder)
    if _PATH_FILE in names:
        with open(os.path.join(folder, _PATH_FILE), "rb") as file:
            return os.path.join(folder, os.fsdecode(file.read()))
    return folder


def write_value(folder: str, value: Any) -> None:
    import pickle

    path = os.path.join(folder, VALUE_FILE)
    try:
        with open(path, "wb") as file:
            pickle.dump(value, file, protocol=4)
    except (pickle.PicklingError, AttributeError):
        # Lambdas and local classes need cloudpickle, which is what this is when the image has Ray or cloudpickle.
        import importlib

        with open(path, "wb") as file:
            importlib.import_module("ray.cloudpickle").dump(value, file)


def read_value(folder: str) -> Any:
    import pickle

    with open(os.path.join(folder, VALUE_FILE), "rb") as file:
        return pickle.load(file)


def is_empty(folder: str) -> bool:
    return all(name.startswith(_RUNNERS_FILES) for _, _, files in os.walk(folder) for name in files)


def copy(source: str, target: str) -> None:
    """Contents only: the target may belong to another user, and a copied manifest would commit it too early."""
    import shutil

    os.makedirs(target, exist_ok=True)
    for name in os.listdir(source):
        if not name.startswith(_RUNNERS_FILES):
            path = os.path.join(source, name)
            if os.path.isdir(path):
                copy(path, os.path.join(target, name))
            else:
                shutil.copyfile(path, os.path.join(target, name))


def open_permissions(folder: str) -> None:
    """Let any user read and delete it: the sidecar and the next trainable need not be this user."""
    for parent, _, files in os.walk(folder):
        _allow(parent, 0o777)
        for name in files:
            _allow(os.path.join(parent, name), 0o444)


def _allow(path: str, bits: int) -> None:
    try:
        mode = os.lstat(path).st_mode
        if mode & bits != bits and not stat.S_ISLNK(mode):
            os.chmod(path, stat.S_IMODE(mode) | bits)
    except OSError:
        pass  # It is another user's, or on an object-store mount, which has no modes.
