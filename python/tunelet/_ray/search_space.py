"""An Experiment's `parameters`, `search` and number of trials, from Ray's space, searcher and mutations."""

from __future__ import annotations

import functools
import itertools
import json
import math
import random
from dataclasses import dataclass, field
from typing import Any

from .._command import note
from .._domains import Categorical, Domain, Function, generator
from .._errors import TuneletError
from .._space import Path, Space, domains_in, has_domain, value_at, with_value
from . import define_by_run, mutations, native_spaces, variants
from .searchers import BasicVariantGenerator, Searcher

MAX_TRIALS = 100_000
# The limits on `search.initial` and, with room for the rest, on a spec.
_MAX_POINTS = 1024
_MAX_POINT_BYTES = 100_000


@dataclass
class Planned:
    space: Space
    trials: int
    search: dict[str, Any]
    mutate: list[str] = field(default_factory=list)


def plan(config: dict[str, Any], searcher: Searcher, samples: int, mutated: dict[str, Any]) -> Planned:
    samples = MAX_TRIALS if samples < 0 else samples
    source = random.Random(searcher.seed) if isinstance(searcher.seed, int) else generator()
    if searcher.seed is not None and not isinstance(searcher.seed, int):  # one of NumPy's generators
        source = random.Random(searcher.seed.random())
    if isinstance(searcher, BasicVariantGenerator):
        planned = _sampled(config, searcher, samples, mutated, source)
    elif mutated:
        raise TuneletError(f"{type(searcher).__name__} cannot be used with population based training, as under Ray")
    else:
        planned = _searched(config, searcher, samples)
    planned.search.update(algorithm=searcher.algorithm, seed=source.randrange(2**31))
    return planned


def _paths_of(point: dict[str, Any], config: Any, path: Path = ()) -> dict[Path, Any]:
    """A point may be nested, or have names such as `optimizer/lr`."""
    found: dict[Path, Any] = {}
    for key, value in point.items():
        inner = config.get(key) if isinstance(config, dict) else None
        if isinstance(value, dict) and isinstance(inner, dict) and "grid_search" not in inner:
            found.update(_paths_of(value, inner, (*path, key)))
        else:
            found[(*path, *(key.split("/") if inner is None and isinstance(key, str) else [key]))] = value
    return found


def _searched(config: dict[str, Any], searcher: Searcher, samples: int) -> Planned:
    name = type(searcher).__name__
    note(f"{name} runs as Tunelet's {searcher.algorithm} search, so its own library and settings are not used")
    if searcher.space is not None and has_domain(config):
        raise TuneletError(f"{name} has a space, and so has param_space; as under Ray, give only one")
    if callable(searcher.space) and name == "OptunaSearch":
        domains = define_by_run.explore(searcher.space)
        space = Space(domains)
        space.tree = ("call", functools.partial(_merged, config, searcher.space), space.tree)
        points = [{(key,): value for key, value in point.items()} for point in searcher.points_to_evaluate or []]
    else:
        if searcher.space is not None:
            config = {**config, **native_spaces.convert(searcher.space, name)}
        if any(map(variants.is_grid, variants.all_domains(config))):
            raise TuneletError(f"as under Ray, grid_search cannot be used with {name}; use tune.choice")
        space = Space(config)
        points = [_paths_of(point, config) for point in searcher.points_to_evaluate or []]
    for path in {path for point in points for path in point} - set(space.names):
        raise TuneletError(f"points_to_evaluate has {'/'.join(map(str, path))}, which is not a parameter of the space")
    return Planned(space, samples, {"initial": [_initial(space, point) for point in points[:samples]]})


def _merged(config: dict[str, Any], function: Any, values: dict[str, Any]) -> dict[str, Any]:
    return {**config, **define_by_run.config_from(function, values)}


def _initial(space: Space, point: dict[Path, Any]) -> dict[str, Any]:
    return {space.names[path]: space.parameter_value(path, value) for path, value in point.items()}


def _sampled(
    config: dict[str, Any], searcher: BasicVariantGenerator, samples: int, mutated: dict[str, Any], source: Any
) -> Planned:
    mutated_domains = {
        path: mutations.mutation_domain("/".join(path), mutation) for path, mutation in variants.leaves(mutated) if path
    }
    for path, domain in mutated_domains.items():
        try:
            value_at(config, path)
        except KeyError:
            config = with_value(config, path, domain)
    points = [_paths_of(point, config) for point in searcher.points_to_evaluate or []]
    top, every = dict(domains_in(config)), list(variants.all_domains(config))
    grids = {path: domain for path, domain in top.items() if isinstance(domain, Categorical) and domain.grid}
    has_inner_grid = sum(map(variants.is_grid, every)) > len(grids)
    if mutated or points or has_inner_grid or any(isinstance(domain, Function) for domain in every):
        starts = (functools.reduce(lambda made, each: with_value(made, *each), p.items(), config) for p in points)
        configs = _draw_all(itertools.chain(starts, itertools.repeat(config)), samples, searcher, source)
        given = {path: None for point in points for path in point if not any(path[: len(p)] == p for p in top)}
        return _listed(config, configs, {**given, **top}, mutated_domains)

    trials = samples * math.prod(map(len, grids.values()))
    trials = min(trials, MAX_TRIALS) if samples == MAX_TRIALS else trials
    has_draws = len(every) > len(grids)
    if grids and trials <= _MAX_POINTS and not (searcher.constant_grid_search and has_draws):
        ungridded = functools.reduce(
            lambda made, p: with_value(made, p, Categorical(grids[p].categories)), grids, config
        )
        space = Space(ungridded)
        cells = [_initial(space, {path: value_at(cell, path) for path in grids}) for cell in variants.cells(config)]
        if samples * len(json.dumps(cells)) <= _MAX_POINT_BYTES:
            return Planned(space, trials, {"initial": cells * samples})
    if grids and has_draws and not searcher.constant_grid_search:
        note("with so many trials, all cells of the grid share each sample of the rest, as with constant_grid_search")
    return Planned(Space(config), trials, {})


def _draw_all(starts: Any, samples: int, searcher: BasicVariantGenerator, source: Any) -> list[Any]:
    configs: list[Any] = []
    for start in itertools.islice(starts, samples):
        shared = variants.draw_plain(start, source) if searcher.constant_grid_search else start
        configs += itertools.islice(variants.drawn(shared, source), _MAX_POINTS + 1)
        if len(configs) > _MAX_POINTS:
            raise TuneletError(
                "with sample_from, points_to_evaluate, a nested grid or PBT, every config is drawn before the search "
                f"starts, and the limit is {_MAX_POINTS} trials; lower num_samples"
            )
    return configs


def _listed(
    config: Any, configs: list[Any], domains: dict[Path, Domain | None], mutated: dict[Path, Domain]
) -> Planned:
    """Each of the configs is one trial. A domain that cannot express their values becomes a choice among them."""
    for path in mutated:
        if any(path[:length] in domains for length in range(1, len(path))):
            raise TuneletError(f"{'/'.join(path)} cannot be mutated, since it is inside a sampled value")
    for path, domain in {**domains, **mutated}.items():
        try:
            values = [value_at(each, path) for each in configs]
        except KeyError:
            raise TuneletError(f"points_to_evaluate has {path[-1]}, which is not in param_space") from None
        if path in mutated:
            domain = mutations.covering("/".join(path), mutated[path], values)
        elif domain is None or isinstance(domain, Categorical) or not all(mutations.fits(domain, v) for v in values):
            domain = Categorical(mutations.distinct(values))
        config = with_value(config, path, domain)
    space = Space(config)
    initial = [_initial(space, {path: value_at(each, path) for path in space.names}) for each in configs]
    return Planned(space, len(configs), {"initial": initial}, [space.names[path] for path in mutated])
