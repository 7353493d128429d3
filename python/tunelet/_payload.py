"""Writes the folder that `tunelet_host.payload` opens in each trial."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from . import _objects, _sources


def write(folder: Path, trainable: Any, stoppers: list[Any], space: Any, on_cluster: bool) -> None:
    """Without `space`, the stored space and stoppers stay. Existing files are links, so they are copied only once."""
    _, needs = _objects.dump(trainable, str(folder / "trainable.pkl"), "the trainable")
    if space is not None:
        needs |= _objects.dump(stoppers, str(folder / "stoppers.pkl"), "the stop condition")[1]
        needs |= _objects.dump(space, str(folder / "space.pkl"), "the config")[1]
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
    }
    (folder / "header.json").write_text(json.dumps(header), encoding="utf-8")
