"""Settings that a checkpoint also restores: a model's buffers, and the numbers of callbacks and data modules."""

from __future__ import annotations

import hashlib
from typing import Any

_MAX_BUFFER = 10_000
# A larger one may have been drawn at random, and then the weights depend on it.
_MAX_REPLACED = 16


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value.tolist() if hasattr(value, "tolist") else value).encode()).hexdigest()[:16]


class Constants:
    """One of them follows from a parameter if it began differently in the donor, and never changed there."""

    def __init__(self, model: Any, others: list[Any]) -> None:
        self._fresh: dict[str, tuple[Any, str, Any]] = {}
        for name, buffer in model.named_buffers() if model is not None else ():
            if type(buffer).__name__ == "Tensor" and not buffer.is_meta and buffer.numel() <= _MAX_BUFFER:
                path, _, key = name.rpartition(".")
                self._fresh[name] = (model.get_submodule(path), key, buffer.detach().clone())
        for other in others:
            for key, value in getattr(other, "__dict__", {}).items():
                if isinstance(value, (int, float)):
                    self._fresh[f"{type(other).__name__}.{key}"] = (other, key, value)
        self.digests = {name: _digest(value) for name, (_, _, value) in self._fresh.items()}

    def apply(self, donors: dict[str, str]) -> list[str]:
        """Returns the names of those that it had to leave as the donor's."""
        left = []
        for name, (holder, key, fresh) in self._fresh.items():
            loaded = getattr(holder, key)
            if donors.get(name) == self.digests[name] or donors.get(name) != _digest(loaded):
                continue
            if not hasattr(fresh, "numel"):
                setattr(holder, key, fresh)
            elif fresh.numel() <= _MAX_REPLACED:
                loaded.copy_(fresh)
            else:
                left.append(name)
        return left
