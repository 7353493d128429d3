"""Where a driver's experiment is stored, and finding it again from the path that Ray would have used."""

from __future__ import annotations

import os
from typing import Any

from .._command import note
from .._errors import TuneletError
from .._session import ask, default_place


def place_for(storage_path: Any) -> dict[str, Any]:
    place = default_place()
    if storage_path is None:
        return place
    path = os.fspath(storage_path)
    path = path[len("file://") :] if path.startswith("file://") else path
    if "on" in place:
        note(f"storage_path {path} is not used; the experiment is on the volume that the file of --on names")
        return place
    if "://" in path:
        raise TuneletError(f"storage_path {path} must be a folder on this machine, or a mount of that store")
    return {**place, "dir": os.path.abspath(os.path.expanduser(path))}


def find(path: Any) -> str | None:
    """The name to restore by. A program that set no storage_path looks in ~/ray_results, where nothing was put."""
    place = default_place()
    whole = os.path.abspath(os.path.expanduser(os.fspath(path)))
    name = os.path.basename(whole)
    is_default = os.path.dirname(whole) == os.path.expanduser("~/ray_results")
    names = [name] if "on" in place else [whole, name] if is_default else [whole]
    return next((each for each in names if ask({"type": "find", "place": place, "name": each})["found"]), None)


def existing(path: Any) -> str:
    name = find(path)
    if name is None:
        raise TuneletError(f"{path} is no experiment that `tunelet exec` has started; Ray's own folders cannot be read")
    return name
