"""Writes the folder that `tunelet_host.payload` opens in each trial."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from . import _module_state, _objects, _seeds, _sources

if TYPE_CHECKING:
    from ._session import Search


def write(folder: Path, search: Search, on_cluster: bool) -> None:
    """A search that exists keeps its space and its stoppers. Existing files are links, so they are copied only once."""
    # An Optuna objective has no other way to get its data.
    limit = _objects.OBJECT_LIMIT if "style" in search.spec.get("trainable", {}) else _objects.CODE_LIMIT
    _, needs = _objects.dump(search.trainable, str(folder / "trainable.pkl"), "the trainable", limit)
    settings = _module_state.settings_of(_sources.imported()) if search.as_in_process else {}
    _objects.dump(settings, str(folder / "modules.pkl"), "a variable of the program's modules")
    if search.mode == "start":
        needs |= _objects.dump(search.stoppers, str(folder / "stoppers.pkl"), "the stop condition")[1]
        needs |= _objects.dump(search.space, str(folder / "space.pkl"), "the config")[1]
    links = {f"objects/{digest}": Path(_objects.Stored(digest).path()) for digest in needs}

    code = _sources.own_package()
    if on_cluster:
        pickler = _objects.cloudpickle()
        pickler_files = _sources.package_files(Path(str(pickler.__file__)).parent, pickler.__name__.replace(".", "/"))
        code = {**_sources.program_files(), **pickler_files, **code}
    links.update({f"code/{name}": path for name, path in code.items()})
    for name, path in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(path)

    header = {
        "python": "{}.{}".format(*sys.version_info),
        "paths": [] if on_cluster else [os.path.abspath(entry) for entry in sys.path],
        "argv": sys.argv,
        "seeds": _seeds.of_the_program() if search.as_in_process else {},
    }
    (folder / "header.json").write_text(json.dumps(header), encoding="utf-8")
