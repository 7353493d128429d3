"""A program that seeds its generators repeats its results. Each trial's generators follow from the program's."""

from __future__ import annotations

import hashlib
import itertools
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# For each module: its generator's state, and the function that seeds it.
_GENERATORS: dict[str, tuple[Callable[[Any], object], str]] = {
    "random": (lambda module: module.getstate(), "seed"),
    "numpy.random": (lambda module: (module.get_state()[1].tolist(), module.get_state()[2]), "seed"),
    "torch": (lambda module: module.get_rng_state().tolist(), "manual_seed"),
}
# Trials do not advance the program's generators, so its next search would get the same seeds.
_searches = itertools.count()


def of_the_program() -> dict[str, int]:
    search = next(_searches)
    states = {name: (search, read(sys.modules[name])) for name, (read, _) in _GENERATORS.items() if name in sys.modules}
    return {name: int(hashlib.sha256(repr(state).encode()).hexdigest()[:7], 16) for name, state in states.items()}


def apply(seeds: dict[str, int], trial_number: int) -> None:
    for name, seed in seeds.items():
        if name.partition(".")[0] in sys.modules:
            __import__(name)
            getattr(sys.modules[name], _GENERATORS[name][1])(seed + trial_number)
