"""Ray's `Checkpoint`, for function trainables: a folder that this process can read."""

from __future__ import annotations

import json
import os

from . import checkpoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_METADATA_FILE = ".metadata.json"


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str], filesystem: Any = None) -> None:
        self.path = os.path.abspath(path)
        self.filesystem = filesystem
        self._owned: object = None

    def __repr__(self) -> str:
        return f"Checkpoint(path={self.path})"

    @classmethod
    def from_directory(cls, path: str | os.PathLike[str]) -> Checkpoint:
        return cls(path)

    @classmethod
    def temporary(cls) -> Checkpoint:
        """An empty one, whose folder is deleted when it is garbage-collected."""
        import tempfile

        folder = tempfile.TemporaryDirectory(prefix="checkpoint-")
        checkpoint = cls(folder.name)
        checkpoint._owned = folder
        return checkpoint

    @classmethod
    def from_dict(cls, data: dict[Any, Any]) -> Checkpoint:
        checkpoint = cls.temporary()
        checkpoints.write_value(checkpoint.path, data)
        return checkpoint

    def to_dict(self) -> Any:
        return checkpoints.read_value(self.path)

    def to_directory(self, path: str | os.PathLike[str] | None = None) -> str:
        import tempfile

        target = tempfile.mkdtemp(prefix="checkpoint-") if path is None else os.fspath(path)
        checkpoints.copy(self.path, target)
        return target

    def as_directory(self) -> Any:
        import contextlib

        return contextlib.nullcontext(self.path)

    def get_metadata(self) -> Any:
        try:
            with open(os.path.join(self.path, _METADATA_FILE)) as file:
                return json.load(file)
        except FileNotFoundError:
            return {}

    def set_metadata(self, metadata: dict[str, Any]) -> None:
        with open(os.path.join(self.path, _METADATA_FILE), "w") as file:
            json.dump(metadata, file)

    def update_metadata(self, metadata: dict[str, Any]) -> None:
        self.set_metadata({**self.get_metadata(), **metadata})


class StagedCheckpoint:
    """`with tune.checkpoint_dir(step) as folder`, from before Ray 2.7: it is offered with the next report."""

    _waiting: Checkpoint | None = None

    def __init__(self, step: object = None) -> None:
        self._checkpoint = Checkpoint.temporary()

    def __enter__(self) -> str:
        return self._checkpoint.path

    def __exit__(self, error_type: object, *_details: object) -> None:
        StagedCheckpoint._waiting = self._checkpoint if error_type is None else None

    @staticmethod
    def take() -> Checkpoint | None:
        waiting, StagedCheckpoint._waiting = StagedCheckpoint._waiting, None
        return waiting
