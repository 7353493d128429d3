"""The user's objective as it runs in a trial, with what Optuna's own loop would do around it."""

from __future__ import annotations

import json
import os
import traceback

from tunelet_host.optuna_distributions import as_json
from tunelet_host.optuna_trial import is_pruned

from .. import _objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# A Trial holds only small JSON. With this attribute, the real values are in that file of its log folder.
PICKLED = "tunelet/pickled"
PICKLE_FILE = "optuna-trial.pkl"
_PLAIN_ATTRIBUTES, _PLAIN_CHARACTERS = 60, 1000


class Objective:
    def __init__(
        self, function: Callable[[Any], Any], study: Any, known: list[Any], catch: tuple[type[Exception], ...]
    ) -> None:
        """`known` are the study's trials that Tunelet's first ones stand for."""
        self._function, self._catch = function, catch
        self._known = [(trial.number, trial.user_attrs if trial.state.name == "WAITING" else {}) for trial in known]
        self._next = len(study.get_trials(deepcopy=False))
        self._objectives = len(study.directions)
        self._study = {"study_name": study.study_name, "user_attrs": study.user_attrs}

    def number_of(self, index: int) -> int:
        return self._known[index][0] if index < len(self._known) else self._next + index - len(self._known)

    def __call__(self, trial: Any) -> Any:
        attributes = dict(self._known[trial.number][1]) if trial.number < len(self._known) else {}
        trial.number = self.number_of(trial.number)
        vars(trial.study).update(self._study)
        trial.adopt(attributes)
        try:
            value = self._function(trial)
        except self._catch as error:
            if is_pruned(error):
                raise
            traceback.print_exc()
            value = None
        finally:
            _publish(trial, attributes)
        try:
            values = [float(each) for each in (value if isinstance(value, (list, tuple)) else [value])]
        except (TypeError, ValueError, RuntimeError):
            values = []
        if len(values) == self._objectives:
            return values
        print(f"The trial has failed: it needs {self._objectives} numbers, and has {value!r:.200}")
        # Optuna then goes on, which is what Tunelet does after a NaN.
        return [float("nan")] * self._objectives


def _is_plain(value: Any) -> bool:
    return repr(as_json(value)) == repr(value) and len(json.dumps(as_json(value))) < _PLAIN_CHARACTERS


def _publish(trial: Any, attributes: dict[str, Any]) -> None:
    plain = {k: v for k, v in attributes.items() if isinstance(k, str) and 0 < len(k) < 100 and _is_plain(v)}
    shown = dict(list(plain.items())[:_PLAIN_ATTRIBUTES])
    distributions = trial.distributions
    # JSON does not keep 1.0 apart from 1.
    others = [*attributes.values(), *(c for each in distributions.values() for c in getattr(each, "choices", ()))]
    has_whole_float = any(isinstance(value, float) and value.is_integer() for value in others)
    if len(shown) < len(attributes) or has_whole_float or not all(map(_is_plain, others)):
        path = os.path.join(os.environ["TUNELET_LOG_DIR"], PICKLE_FILE)
        values = {"params": trial.params, "distributions": distributions, "user_attrs": attributes}
        _objects.dump(values, path, "a user attribute", _objects.OBJECT_LIMIT)
        shown[PICKLED] = True
    for name, value in shown.items():
        trial.publish(name, value)
