"""Ray's searchers. Each stands for one of Tunelet's algorithms, and its own library is never used."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._errors import TuneletError
from .._optuna.settings import algorithm_for


class Searcher:
    algorithm = "tpe"
    space: Any = None
    metric: Any = None
    mode: Any = None
    points_to_evaluate: list[dict[str, Any]] | None = None
    seed: Any = None
    max_concurrent: int = 0


@dataclass
class BasicVariantGenerator(Searcher):
    algorithm = "random"
    points_to_evaluate: list[dict[str, Any]] | None = None
    max_concurrent: int = 0
    constant_grid_search: bool = False
    random_state: Any = None

    def __post_init__(self) -> None:
        self.seed = self.random_state


@dataclass
class ConcurrencyLimiter:
    searcher: Any
    max_concurrent: int
    batch: bool = False


class _Named(Searcher):
    """The other arguments tune the library's own algorithm, unless they are in `_REFUSED`."""

    _REFUSED = ("evaluated_rewards", "analysis", "parameter_constraints", "outcome_constraints", "ax_client", "storage")

    def __init__(
        self, space: Any = None, metric: Any = None, mode: Any = None, points_to_evaluate: Any = None, **options: Any
    ) -> None:
        for name in (*self._REFUSED, "dim_dict"):
            if options.get(name) is not None:
                raise TuneletError(f"{type(self).__name__}'s {name} cannot be carried over to Tunelet's search")
        self.space, self.metric, self.mode, self.points_to_evaluate = space, metric, mode, points_to_evaluate
        seeds = (options.get(name) for name in ("seed", "random_state", "random_state_seed", "random_seed"))
        self.seed = next((seed for seed in seeds if seed is not None), None)
        self.max_concurrent = options.get("max_concurrent", 0)
        if options.get("sampler") is not None:
            self.algorithm = algorithm_for(options["sampler"])


class OptunaSearch(_Named):
    pass


class HyperOptSearch(_Named):
    pass


class TuneBOHB(_Named):
    pass


class BayesOptSearch(_Named):
    algorithm = "gp"


class AxSearch(BayesOptSearch):
    pass


class HEBOSearch(BayesOptSearch):
    pass


class NevergradSearch(_Named):
    def __init__(self, optimizer: Any = None, optimizer_kwargs: Any = None, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)


class ZOOptSearch(_Named):
    def __init__(self, algo: str = "asracos", budget: int | None = None, **options: Any) -> None:
        super().__init__(**options)


_BY_NAME: dict[str, type[Searcher]] = {
    "variant_generator": BasicVariantGenerator,
    "random": BasicVariantGenerator,
    "ax": AxSearch,
    "hyperopt": HyperOptSearch,
    "bayesopt": BayesOptSearch,
    "bohb": TuneBOHB,
    "nevergrad": NevergradSearch,
    "optuna": OptunaSearch,
    "zoopt": ZOOptSearch,
    "hebo": HEBOSearch,
}


def create_searcher(search_alg: str, **arguments: Any) -> Searcher:
    if search_alg.lower() not in _BY_NAME:
        raise TuneletError(f"the searcher {search_alg} has no equivalent in Tunelet, which has {', '.join(_BY_NAME)}")
    return _BY_NAME[search_alg.lower()](**arguments)
