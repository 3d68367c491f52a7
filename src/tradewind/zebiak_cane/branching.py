"""Makes new members from those of an ensemble, with other noise, other settings or nudged states."""

import copy
import itertools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from tradewind.errors import InputError
from tradewind.forecast import check_seed
from tradewind.zebiak_cane import grid, model, ocean_operators, perturbation
from tradewind.zebiak_cane.ensemble import Ensemble, swept
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.settings import checked

# The largest nudge of each box, in K or m.
MAX_NUDGES = dict(zip(perturbation.PerturbableState.variables, (10, 200, 200), strict=True))
MAX_RANDOM_NUDGE = 10  # K


def branched(
    ensemble: Ensemble,
    settings: Mapping[str, ArrayLike],
    nudges: Mapping[str, ArrayLike],
    *,
    members: int = 1,
    parent: int | None = None,
) -> Ensemble:
    """Copy each member, or the one ``parent``, for every combination of settings and nudges.

    Each combination gets ``members`` copies. All have their parent's noise until `renew_noise` is called.
    """
    if "equivalent_depth" in settings:
        raise InputError("A restart cannot change equivalent_depth, on which the ocean's state depends.")
    if parent is not None and not 0 <= parent < len(ensemble):
        raise InputError(f"parent is {parent}, but the run has the members 0 to {len(ensemble) - 1}.")
    if unknown := [name for name in nudges if name not in MAX_NUDGES]:
        raise InputError(f"{unknown[0]!r} cannot be nudged. Choose from {', '.join(MAX_NUDGES)}.")
    parents = np.arange(len(ensemble)) if parent is None else np.array([parent])
    combinations = swept({**settings, **nudges}, len(parents) * members)
    for combination in combinations:
        checked({name: combination[name] for name in settings})
        for name in nudges:
            if not abs(combination[name]) <= MAX_NUDGES[name]:
                raise InputError(
                    f"The nudge of {name} is {combination[name]:g}, but must be within ±{MAX_NUDGES[name]}."
                )
    rows = list(itertools.product(parents, combinations, range(members)))
    copied = np.array([row[0] for row in rows])
    by_member = {name: np.array([row[1][name] for row in rows]) for name in combinations[0]}

    branch = ensemble.members_numbered(copied)
    branch.settings = branch.settings._replace(**{name: by_member[name] for name in settings})
    if not np.array_equal(copied, np.arange(len(ensemble))):
        branch.labels["parent"] = copied
    state = branch.state
    if nudges:
        branch.labels |= {f"nudge_{name}": by_member[name] for name in nudges}
        sizes = np.array([by_member.get(name, np.zeros(len(rows))) for name in MAX_NUDGES])
        state = _nudged(branch, sizes)
    branch.set_state(state, branch.amplitudes)
    return branch


def renew_noise(branch: Ensemble, parent: Ensemble, members: int, seed: int) -> None:
    """Give the ``members`` of each combination their own noise, unlike any that the parent has."""
    check_seed(seed)
    branch.seed = seed
    if members > 1:
        # Members that shared their noise before the branch still do, copy for copy.
        rank = np.unique(parent.streams).searchsorted(branch.streams)
        branch.streams = parent.streams.max() + 1 + members * rank + np.arange(len(branch)) % members
    branch.set_state(branch.state, branch.amplitudes)


def with_noise(ensemble: Ensemble, noise: Noise | None) -> Ensemble:
    """The ensemble under another kind of noise, or none. Amplitudes carry over if the modes are as many."""
    changed, amplitudes = copy.copy(ensemble), ensemble.amplitudes
    changed.noise = None if noise is None else noise.checked()
    if noise is None and ensemble.noise is not None:  # a run in its first months would otherwise be kicked
        changed.settings = changed.settings._replace(kick=np.zeros(len(ensemble)))
    modes = 0 if noise is None else len(noise.persistence)
    changed.set_state(
        ensemble.state, amplitudes if len(amplitudes) == modes else np.zeros((modes, len(ensemble)))
    )
    return changed


def nudge_at_random(ensemble: Ensemble, deviation: float, members: int, seed: int) -> None:
    """Add Gaussian noise to the SST of each cell. Every combination's ``members`` get the same patterns."""
    if not 0 < deviation <= MAX_RANDOM_NUDGE:
        raise InputError(
            f"random_nudge is {deviation:g}, but must be above 0 and at most {MAX_RANDOM_NUDGE} K."
        )
    check_seed(seed)
    patterns = np.random.default_rng([seed, ensemble.step]).normal(0, deviation, (members, *grid.SHAPE))
    state, nudges = ensemble.state, np.moveaxis(patterns[np.arange(len(ensemble)) % members], 0, -1)
    ensemble.set_state(state._replace(sst=state.sst + nudges), ensemble.amplitudes)


def _nudged(ensemble: Ensemble, sizes: np.ndarray) -> model.CoupledState:
    """The state after uniform changes of the three boxes, given as ``(box, member)``."""
    state: Any = ensemble.state
    for depth in np.unique(ensemble.settings.equivalent_depth):
        with ensemble.precision():
            boxes = jax.device_get(perturbation.box_increments(ocean_operators.waves(depth), ensemble.dtype))
        own_sizes = np.where(ensemble.settings.equivalent_depth == depth, sizes, 0)
        change = jax.tree.map(
            lambda basis, axis, own=own_sizes: np.moveaxis(np.tensordot(basis, own, (axis, 0)), -1, axis),
            boxes,
            model.MEMBER_AXES,
        )
        state = jax.tree.map(np.add, state, change)
    return state
