"""Ray's default search: for each sample, every cell of the grid, each with its own draws."""

from __future__ import annotations

from typing import Any, Iterator

from .._domains import Categorical, Domain, Function
from .._errors import TuneletError
from .._space import Path, as_domain, domains_in, with_value


def is_grid(domain: Domain) -> bool:
    return isinstance(domain, Categorical) and domain.grid


def all_domains(config: Any) -> Iterator[Domain]:
    for _, domain in domains_in(config):
        yield domain
        if isinstance(domain, Categorical):
            yield from all_domains(domain.categories)


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict) and value and as_domain(value) is None:
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def cells(config: Any) -> Iterator[Any]:
    """In Ray's order, in which the first name changes fastest."""
    grids = [(path, domain) for path, domain in domains_in(config) if is_grid(domain)]
    if not grids:
        yield config
        return
    path, domain = max(grids, key=lambda each: [str(key) for key in each[0]])
    assert isinstance(domain, Categorical)
    for value in domain.categories:
        yield from cells(with_value(config, path, value))


class _NotDrawnYet(BaseException):
    pass


class _Drawn(dict):  # type: ignore[type-arg]
    """What `sample_from` passes: the config, which older code reaches as `spec.config`."""

    def __getitem__(self, key: Any) -> Any:
        value = self if key == "config" and key not in self else super().__getitem__(key)
        if as_domain(value) is not None:
            raise _NotDrawnYet
        return _Drawn(value) if type(value) is dict else value

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


def draw_plain(config: Any, source: Any) -> Any:
    """Leaves the grids and the functions."""
    for path, domain in list(domains_in(config)):
        if not is_grid(domain) and not isinstance(domain, Function):
            config = with_value(config, path, domain.draw(source, None))
    return config


def drawn(config: Any, source: Any) -> Iterator[Any]:
    """The configs with no domain left. A drawn value may contain further domains and grids."""
    if next(domains_in(config), None) is None:
        yield config
        return
    for cell in cells(config):
        done = draw_plain(cell, source)
        yield from drawn(_call_functions(done) if done is cell else done, source)


def _call_functions(config: Any) -> Any:
    waiting = list(domains_in(config))
    before = config
    for path, function in waiting:
        try:  # noqa: SIM105
            config = with_value(config, path, function.draw(None, _Drawn(config)))
        except _NotDrawnYet:
            pass
    if waiting and config is before:
        raise TuneletError(f"the sample_from of {', '.join(str(path[-1]) for path, _ in waiting)} wait for each other")
    return config
