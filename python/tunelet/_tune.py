"""`tune`: a search over a Python function or class, from a script or a notebook."""

from __future__ import annotations

import functools
import importlib
import math
import os
from typing import Any

from . import _configs, _objects
from ._command import tell
from ._errors import TuneletError
from ._experiment import Experiment
from ._session import Event, Search, Session, default_place
from ._space import Space, describe


class _Bar:
    def __init__(self, session: Session, mode: str) -> None:
        self._session, self._pick = session, min if mode == "min" else max
        self._bar: Any = None
        self._finished: set[int] = set()
        self._values: list[float] = []

    def on_event(self, event: Event) -> None:
        if event["type"] == "opened":
            self._bar = importlib.import_module("tqdm.auto").tqdm(total=event.get("planned"), unit="trial")
            self._session.show = functools.partial(self._bar.write, file=self._bar.fp)
        elif event["phase"] in ("Succeeded", "Stopped", "Failed") and event["number"] not in self._finished:
            self._finished.add(event["number"])
            if event["phase"] != "Failed" and event.get("value") is not None:
                self._values = [self._pick([event["value"], *self._values])]
                self._bar.set_postfix(best=self._values[0], refresh=False)
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def tune(
    function: Any,
    space: dict[str, Any],
    *,
    mode: str,
    metric: str = "_metric",
    trials: int | None = None,
    parallel: int | None = None,
    iterations: int | None = None,
    scheduler: str | dict[str, Any] | None = None,
    seed: int | None = None,
    data: dict[str, Any] | None = None,
    spec: dict[str, Any] | None = None,
    name: str | None = None,
    dir: str | os.PathLike[str] | None = None,
    on: str | os.PathLike[str] | None = None,
    namespace: str | None = None,
    context: str | None = None,
    kubeconfig: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Experiment:
    """Runs `function(config, **data)` for configs drawn from `space`, and returns when the search has ended.

    The function returns a number, or a dict with `metric` in it, or calls `tunelet.report`. `spec` adds any fields of
    an Experiment. With `on`, a file with `template` and `storage`, the trials run on the cluster.
    """
    if not callable(function) or not isinstance(space, dict):
        raise TuneletError("tune takes a function or a class, and then a dict such as {'lr': tunelet.uniform(0, 1)}")
    cluster = {"namespace": namespace, "context": context, "kubeconfig": kubeconfig and os.path.abspath(kubeconfig)}
    given = {"dir": dir and os.path.abspath(os.path.expanduser(dir)), "on": on and os.path.abspath(on), **cluster}
    place = {**default_place(), **{key: value for key, value in given.items() if value}}
    if "on" not in place and any(cluster.values()):
        raise TuneletError("namespace, context and kubeconfig need `on`, without which the trials run on this machine")

    parameters = Space(space)
    _check(parameters.parameters, trials)
    fields: dict[str, Any] = {
        "objectives": [{"metric": metric, "mode": mode}],
        "parameters": parameters.parameters,
        "search": _given(seed=seed),
        "budget": _given(trials=trials, parallel=parallel, iterations=iterations),
        "workers": {"reuse": "Pod"},
        **_given(scheduler={scheduler: {}} if isinstance(scheduler, str) else scheduler),
    }
    for key, value in (spec or {}).items():
        if key in ("parameters", "config", "configText"):
            raise TuneletError(f"spec cannot have {key}; put those values in the space")
        fields[key] = (
            {**fields[key], **value} if isinstance(fields.get(key), dict) and isinstance(value, dict) else value
        )
    search = Search(
        _objects.with_data(function, data) if data else function,
        fields,
        name or getattr(function, "__name__", "tune").strip("<>"),
        named=name is not None,
        space={"tree": parameters.tree},
        identity=describe([name, space, fields]),
        as_in_process=True,
        steps="none",
        quiet=True,
    )
    session = Session(search, place)
    bar = _Bar(session, fields["objectives"][0]["mode"])
    try:
        ended = session.run(bar.on_event if progress else lambda _event: None)
    finally:
        bar.close()
    if ended.get("phase") == "Failed":
        hint = (
            "\nThe function gave no bare number: pass the name of its metric as metric=."
            if '"_metric"' in str(ended)
            else ""
        )
        raise TuneletError(f"{session.target} failed: {ended.get('message')}{hint}")
    options = {key: session.place.get(key) for key in cluster} if session.on_cluster else {}
    return Experiment(session.target, options, lambda values: _configs.build(session.space["tree"], values.__getitem__))


def _check(parameters: list[dict[str, Any]], trials: int | None) -> None:
    if not parameters:
        tell("warning: the space has nothing to tune. A plain list is one value; use tunelet.choice or tunelet.uniform")
    cells = math.prod(len(each["choice"]) for each in parameters if each.get("grid") and "when" not in each)
    if trials and trials % cells:
        tell(
            f"warning: the grid has {cells} cells, so {trials} trials do not cover it evenly; use a multiple of {cells}"
        )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
