"""A study's sampler and pruner, as an Experiment's `search` and `scheduler`."""

from __future__ import annotations

from typing import Any

from tunelet_host.optuna_distributions import as_json

from .._command import note
from .._errors import TuneletError

_ALGORITHMS = {
    **{"Random": "random", "TPE": "tpe", "GP": "gp", "BoTorch": "gp", "CmaEs": "cmaes", "QMC": "sobol"},
    **{"NSGAII": "tpe", "NSGAIII": "tpe", "Grid": "grid"},
}


def algorithm_for(sampler: Any) -> str:
    name = type(sampler).__name__
    algorithm = _ALGORITHMS.get(name.rpartition("Sampler")[0])
    if algorithm is None or not type(sampler).__module__.startswith("optuna"):
        raise TuneletError(f"the sampler {name} has no equivalent in Tunelet, which makes every decision itself")
    if getattr(sampler, "_constraints_func", None) is not None:
        raise TuneletError(f"{name}'s constraints_func cannot be carried over; raise TrialPruned in the objective")
    return algorithm


def search_fields(sampler: Any) -> dict[str, Any]:
    fixed: dict[str, list[Any]] = {}
    if type(sampler).__name__ == "PartialFixedSampler":
        fixed, sampler = {name: [value] for name, value in sampler._fixed_params.items()}, sampler._base_sampler
    algorithm = algorithm_for(sampler)
    note(f"{type(sampler).__name__} runs as Tunelet's {algorithm} search, so its own settings are not used")
    choices = {**(sampler._search_space if algorithm == "grid" else {}), **fixed}
    # Drawn from the sampler's generator, so its seed repeats the search.
    generator = getattr(getattr(sampler, "_rng", None) or getattr(sampler, "_cma_rng", None), "rng", None)
    seed = getattr(sampler, "_seed", None) if generator is None else generator.randint(2**31 - 1)
    return {
        "search": {"algorithm": algorithm, **({} if seed is None else {"seed": int(seed)})},
        "parameters": [{"name": name, "choice": as_json(list(values))} for name, values in choices.items()],
    }


def scheduler_fields(study: Any) -> dict[str, Any]:
    pruner = study.pruner
    name = type(pruner).__name__ if type(pruner).__module__.startswith("optuna.") else None
    if name == "NopPruner" or len(study.directions) > 1:
        return {}
    if name in ("MedianPruner", "PercentilePruner") and pruner._percentile == 50:
        least = max(1, pruner._n_startup_trials, pruner._n_min_trials)
        # Steps count from 0, and iterations from 1.
        return {"scheduler": {"median": {"minIterations": pruner._n_warmup_steps + 1, "minTrials": least}}}
    if name in ("SuccessiveHalvingPruner", "HyperbandPruner"):
        factor = pruner._reduction_factor
        first = pruner._min_resource if isinstance(pruner._min_resource, int) else 1
        first *= factor ** getattr(pruner, "_min_early_stopping_rate", 0)
        note(f"{name} runs as Tunelet's asha, which first compares trials at step {first}")
        return {"scheduler": {"asha": {"minIterations": first + 1, "reductionFactor": factor}}}
    raise TuneletError(
        f"the pruner {type(pruner).__name__} has no equivalent in Tunelet. Use MedianPruner, "
        "SuccessiveHalvingPruner or HyperbandPruner, or raise TrialPruned in the objective"
    )
