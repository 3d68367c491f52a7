"""Members of the model that advance together, on every core or on a GPU."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind.errors import InputError
from tradewind.forecast import check_seed
from tradewind.runtime.executor import parallel_map
from tradewind.timeline import Floats
from tradewind.zebiak_cane import background as backgrounds
from tradewind.zebiak_cane import grid, model, stepping, surface
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.outputs import FIELDS, INDICES, OUTPUTS
from tradewind.zebiak_cane.settings import Settings, checked

MAX_MEMBERS = 16_384
RECORD_BYTES = 2**26  # of output held at a time


class BlowUpError(InputError):
    """A run whose settings took it out of the range in which the model means anything."""


class Ensemble:
    """The model at one step, ready to go on.

    Each setting is a number or a list. Lists are swept: every combination gets ``members`` members,
    which differ in their noise. Without noise, a run starts from the standard westerly kick.
    """

    def __init__(
        self,
        settings: Mapping[str, ArrayLike] | None = None,
        *,
        members: int = 1,
        noise: Noise | None = None,
        background: str | Path | xr.Dataset | None = None,
        float64: bool = False,
        seed: int = 0,
    ) -> None:
        if not isinstance(noise, Noise | None):
            raise InputError("An Ensemble takes a Noise: Noise.substitute(), or Noise.load(fitted).")
        lists = {
            name: np.atleast_1d(np.asarray(values, float)).tolist()
            for name, values in (settings or {}).items()
        }
        size = members * math.prod(map(len, lists.values()))
        if not 1 <= size <= MAX_MEMBERS:
            raise InputError(f"A run has 1 to {MAX_MEMBERS:,} members, not {size:,}.")
        check_seed(seed)
        sweep = [
            checked(dict(zip(lists, values, strict=True))) for values in itertools.product(*lists.values())
        ]
        self.settings = Settings(*np.repeat(np.array(sweep, float), members, axis=0).T)
        self.noise = None if noise is None else noise.checked()
        self.background = backgrounds.load(background)
        self.dtype = np.dtype(np.float64 if float64 else np.float32)
        self.seed, self.step = seed, 0
        self._phases = backgrounds.tabulate(self.background)
        state = model.at_rest(size)
        if noise is None:
            state = state._replace(tau_x=self.settings.kick * grid.KICK[..., None])
        self.place(state, np.zeros((len(noise.persistence) if noise else 0, size)))

    def __len__(self) -> int:
        return len(self.settings.drag)

    def place(self, state: model.State, amplitudes: Floats) -> None:
        """Put the members into this state, under the current ``settings``."""
        shapers = np.column_stack([self.settings.equivalent_depth, self.settings.atmosphere_damping])
        _, family = np.unique(shapers, axis=0, return_inverse=True)
        self._blocks, self._worlds = [], []
        for kin in (np.flatnonzero(family == k) for k in range(family.max() + 1)):
            world, width = self.world(kin[0]), _block_width(len(kin))
            for first in range(0, len(kin), width):
                numbers = np.resize(kin[first : first + width], width)  # the last block is filled by repeats
                members = self.typed(model.members_of(state, numbers))
                settings = self.typed(Settings(*(values[numbers] for values in self.settings)))
                own = self.typed(amplitudes[:, numbers])
                self._blocks.append(stepping.Block(members, own, settings, numbers.astype(np.int32)))
                self._worlds.append(world)
        numbers = np.concatenate([block.numbers for block in self._blocks])
        self._order = np.unique(numbers, return_index=True)[1]

    def first_member(self) -> Ensemble:
        """A copy of member 0, which goes on with the same noise."""
        single = copy.copy(self)
        single.settings = Settings(*(values[:1] for values in self.settings))
        single.place(model.members_of(self.state, [0]), self.amplitudes[:, :1])
        return single

    def world(self, member: int) -> model.World:
        with self.precision():
            return model.world_of(self._phases, self.settings_of(member), self.dtype)

    def settings_of(self, member: int) -> Settings:
        return Settings(*(float(values[member]) for values in self.settings))

    def precision(self) -> Any:
        """A context for JAX calls in one thread, which leaves the caller's own JAX settings alone."""
        return jax.enable_x64(self.dtype == np.float64)

    def typed(self, arrays: Any) -> Any:
        return jax.tree.map(lambda array: np.asarray(array, self.dtype), arrays)

    @property
    def state(self) -> model.State:
        return model.members_of(model.joined([block.state for block in self._blocks]), self._order)

    @property
    def amplitudes(self) -> Floats:
        return self._gathered([block.amplitudes for block in self._blocks])

    def now(self, fields: Sequence[str] = ()) -> dict[str, Floats]:
        """The outputs at this step, shaped like those of `advance`."""
        state = self.state
        with self.precision():
            return {name: np.asarray(OUTPUTS[name].read(state))[None] for name in _names(fields)}

    def steps_at_once(self, fields: Sequence[str] = ()) -> int:
        """The most that `advance` takes, so that its output stays small."""
        per_step = len(self) * self.dtype.itemsize * (len(INDICES) + len(fields) * math.prod(grid.SHAPE))
        return int(np.clip(RECORD_BYTES // per_step, 1, 10 * grid.STEPS_PER_YEAR))

    def advance(self, steps: int, fields: Sequence[str] = ()) -> dict[str, Floats]:
        """Returns indices as ``(step, member)``, and fields as ``(step, lon, lat, member)``."""
        names, room = _names(fields), self.steps_at_once(fields)
        pieces = [
            self._advance(min(room, steps - first), room, names) for first in range(0, max(steps, 1), room)
        ]
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in names}

    def _advance(self, steps: int, room: int, names: tuple[str, ...]) -> dict[str, Floats]:
        counters = tuple(np.int32(number) for number in (self.seed, self.step, steps))
        run = partial(_advanced, self._worlds, self.typed(self.noise), counters, room, names)
        blocks, parts = zip(*parallel_map(run, list(enumerate(self._blocks))), strict=True)
        records = {name: self._gathered([part[name] for part in parts]) for name in parts[0]}
        self._check(records)
        self._blocks, self.step = list(blocks), self.step + steps
        return records

    def _gathered(self, parts: Sequence[Any]) -> Floats:
        return np.concatenate(parts, axis=-1)[..., self._order]

    def _check(self, records: Mapping[str, Floats]) -> None:
        most = surface.MAX_SUBSTEPS
        faults = {
            f"its currents needed more than {most} SST sub-steps": records["substeps"] > most,
            "Niño3 passed ±25 K": np.abs(records["nino3"]) > 25,
            "its state was no longer finite": ~np.isfinite(sum(records[name] for name in INDICES)),
        }
        found = [(np.argwhere(where)[0].tolist(), cause) for cause, where in faults.items() if where.any()]
        if found:
            (offset, member), cause = min(found)
            step, own = self.step + 1 + offset, self.settings_of(member)._asdict()
            changed = ", ".join(f"{k}={v:g}" for k, v in own.items() if v != Settings._field_defaults[k])
            raise BlowUpError(
                f"Member {member} blew up at step {step} (year {step // grid.STEPS_PER_YEAR + 1}): {cause}. "
                f"Its settings were {changed or 'the defaults'}. Weaken the drag, heating or noise."
            )


def _advanced(
    worlds: Sequence[model.World],
    noise: Any,
    counters: tuple,
    room: int,
    names: tuple[str, ...],
    job: tuple[int, stepping.Block],
) -> tuple[stepping.Block, dict[str, Floats]]:
    """``counters`` are the seed, the step reached and the steps to take."""
    with jax.enable_x64(job[1].amplitudes.dtype == np.float64):
        block, records = stepping.run(job[1], worlds[job[0]], noise, *counters, room, names)
        taken = {name: np.asarray(values)[: counters[2]] for name, values in records.items()}
        return jax.device_get(block), taken


def _names(fields: Sequence[str]) -> tuple[str, ...]:
    if unknown := [name for name in fields if name not in FIELDS]:
        raise InputError(f"{unknown[0]!r} is not a field. Choose from {', '.join(FIELDS)}.")
    return (*INDICES, *dict.fromkeys(fields))


def _block_width(members: int) -> int:
    """Wide enough for a core's vector units, narrow enough for its cache.

    It does not depend on the number of cores, because chaos would make the results depend on it too.
    """
    if jax.default_backend() != "cpu":
        return members
    return 32 if members >= 256 else 16 if members > 16 else 8 if members > 12 else 1
