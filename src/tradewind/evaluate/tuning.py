"""Bayesian search of a model's settings, on validation years."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tradewind import extras
from tradewind.errors import ContractError, InputError
from tradewind.evaluate import hindcast, invoke
from tradewind.evaluate.splits import Causal
from tradewind.forecast import Task
from tradewind.inputs import Inputs
from tradewind.protocol import Model, fit_seconds
from tradewind.runtime.executor import Executor
from tradewind.runtime.progress import Progress, tracked

# For each setting: (low, high), (low, high, "log"), or a list of choices.
Space = Mapping[str, Sequence[Any]]
# Batches are of a fixed size, so that the number of workers cannot change what is tried.
RANDOM_TRIALS, TRIALS_AT_ONCE = 10, 4


class Tuning(NamedTuple):
    """The result of `tune`.

    Attributes
    ----------
    model
        A copy of the model with the best settings. It has not been trained.
    settings
        Those settings, by name.
    trials
        A row for each trial, best first, with its settings and its ``error``: the RMSE in the target's units.
    """

    model: Model
    settings: dict[str, Any]
    trials: pd.DataFrame


def search(
    error_of: Callable[[dict[str, Any]], float],
    space: Space,
    trials: int,
    seed: int,
    progress: Progress | None = None,
    seconds: float = 0,
) -> list[tuple[float, dict[str, Any]]]:
    """Search with Optuna's tree-structured Parzen estimator. Return each error and its settings, best first.

    ``seconds`` is the rough cost of one trial, which decides whether other processes share the work.
    """
    extras.require("tune", "A search of settings")
    import optuna

    if not space or not 1 <= trials <= 10_000:
        raise InputError("A search needs at least one setting, and 1 to 10,000 trials.")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS))
    executor, tried = Executor(error_of, releases_gil=False, seconds=seconds), []
    edges = sorted({0, *range(RANDOM_TRIALS, trials, TRIALS_AT_ONCE), trials})
    for first, stop in tracked(list(pairwise(edges)), "Searching settings", progress):
        asked = [study.ask() for _ in range(first, stop)]
        batch = [{name: _suggest(trial, name, choices) for name, choices in space.items()} for trial in asked]
        for trial, settings, error in zip(asked, batch, executor.map(batch), strict=True):
            tried.append((float(np.nan_to_num(error, nan=np.inf, posinf=np.inf)), settings))
            study.tell(trial, tried[-1][0])
    return sorted(tried, key=lambda pair: pair[0])


def tune(
    model: Model,
    space: Space,
    data: Inputs,
    task: Task,
    first: int,
    trials: int,
    progress: Progress | None = None,
) -> Tuning:
    """Find the settings with the least RMSE in a causal hindcast from ``first`` to the end of the data."""
    inits = hindcast.starts_between(data, task.targets[0], first)
    truth = task.observed(data, inits)
    if not np.isfinite(truth).any():
        raise InputError("The validation period ends before any forecast comes due. Make it longer.")

    def error_of(settings: dict[str, Any]) -> float:
        try:
            forecast = hindcast.run(with_settings(model, settings), data, task, inits, Causal())
        except ContractError:  # settings under which the model diverges
            return np.inf
        return float(np.sqrt(np.nanmean((forecast.mean - truth) ** 2)))

    space = {name: _with_float_bounds(model, name, choices) for name, choices in space.items()}
    fits = len(Causal().folds(inits, refit_every=invoke.refit_interval(model)))
    tried = search(error_of, space, trials, task.seed, progress, seconds=fits * fit_seconds(model))
    best = tried[0][1]
    if np.isinf(tried[0][0]):  # every trial failed, so run one again to raise its error
        hindcast.run(with_settings(model, best), data, task, inits, Causal())
    return Tuning(
        with_settings(model, best), best, pd.DataFrame([settings | {"error": e} for e, settings in tried])
    )


def _with_float_bounds(model: Any, name: str, choices: Sequence[Any]) -> Sequence[Any]:
    """Make whole bounds, such as (0, 1), span every number between them if the setting is a float."""
    is_float = isinstance(
        functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), model), float
    )
    if is_float and isinstance(choices, tuple):
        return tuple(float(bound) if isinstance(bound, int) else bound for bound in choices)
    return choices


def setting_of(model: Any, name: str) -> Any:
    """Return a setting. For an optional part that is left out, return the one that the model would use."""
    value, declared = getattr(model, name), getattr(model, "__dataclass_fields__", {}).get(name)
    return declared.metadata.get("if_used") if value is None and declared else value


def with_settings(model: Any, settings: Mapping[str, Any]) -> Any:
    """Return a changed copy. A dotted name, such as ``regressor.alpha``, reaches into a setting."""
    for name, value in settings.items():
        own, _, inner = name.partition(".")
        if hasattr(model, "set_params"):
            model = copy.deepcopy(model).set_params(**{name.replace(".", "__"): value})
            continue
        if not hasattr(model, own):
            raise InputError(
                f"{type(model).__name__} has no setting {own!r}. Check the names in the search space."
            )
        changed = {own: with_settings(setting_of(model, own), {inner: value}) if inner else value}
        if dataclasses.is_dataclass(model) and not isinstance(model, type):
            model = dataclasses.replace(model, **changed)
        elif hasattr(model, "_replace"):
            model = model._replace(**changed)
        else:
            model = copy.copy(model)
            vars(model).update(changed)
    return model


def _suggest(trial: Any, name: str, choices: Sequence[Any]) -> Any:
    if isinstance(choices, list) and choices:
        return choices[trial.suggest_categorical(name, range(len(choices)))]
    if not (isinstance(choices, tuple) and len(choices) > 1 and choices[2:] in ((), ("log",))):
        raise InputError(
            f"{name} needs (low, high), (low, high, 'log') or a list of choices, not {choices!r}."
        )
    low, high, *log = choices
    suggest = trial.suggest_int if isinstance(low, int) and isinstance(high, int) else trial.suggest_float
    try:
        return suggest(name, low, high, log=bool(log))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} has the range {choices!r}. Put the lower bound first, and above 0 for 'log'."
        ) from error
