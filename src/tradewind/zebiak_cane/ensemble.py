"""Members of the model that advance together, on every core or on a GPU."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tradewind.errors import InputError
from tradewind.forecast import check_seed
from tradewind.runtime.caches import keep_compiled_code
from tradewind.runtime.executor import parallel_map
from tradewind.timeline import Floats
from tradewind.zebiak_cane import background as backgrounds
from tradewind.zebiak_cane import grid, model, stepping, surface
from tradewind.zebiak_cane.compilation import is_on_cpu
from tradewind.zebiak_cane.forcing import Forcing
from tradewind.zebiak_cane.noise import Noise
from tradewind.zebiak_cane.outputs import FIELDS, INDICES, OUTPUTS
from tradewind.zebiak_cane.settings import Settings, checked

MAX_MEMBERS = 16_384
RECORD_BYTES = 2**26  # of output held at a time


class BlowUpError(InputError):
    """An `InputError` for a run that became unstable. It names the member, the step and the settings."""


class Ensemble:
    """Members of the Zebiak–Cane model, to be advanced by hand in ten-day steps.

    `tradewind.simulate` is simpler if you only want the output of a run. ``len`` gives the number of members.

    Parameters
    ----------
    settings
        Values for any of the `Settings`. Each is a number or a list, and every combination is run.
    members
        The members for each combination. They differ in their noise.
    noise
        The wind noise. Without it, the run starts from the standard westerly kick.
    background
        The annual cycle, as a netCDF file or a dataset, in place of the shipped one.
    float64
        Whether to compute in double precision.
    seed
        The seed of the noise.
    share_noise
        Whether every combination of settings gets the same noise, member for member.

    Attributes
    ----------
    step : int
        The steps taken. Step 0 is mid-January of the year 1, and a year has 36 steps.
    settings : Settings
        Each as an array with a value for each member.

    References
    ----------
    Zebiak and Cane (1987), Mon. Wea. Rev. 115, 2262–2278.

    Examples
    --------
    >>> ensemble = Ensemble({"drag": [0.8, 1.0]})
    >>> ensemble.advance(36)["nino3"].shape
    (36, 2)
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
        share_noise: bool = False,
    ) -> None:
        if not isinstance(noise, Noise | None):
            raise InputError("An Ensemble takes a Noise: Noise.substitute(), or Noise.load(fitted).")
        check_seed(seed)
        sweep = [checked(combination) for combination in swept(settings or {}, members)]
        size = members * len(sweep)
        self.settings = Settings(*np.repeat(np.array(sweep, float), members, axis=0).T)
        self.noise = None if noise is None else noise.checked()
        self.background = backgrounds.load(background)
        self.dtype = np.dtype(np.float64 if float64 else np.float32)
        self.seed, self.step = seed, 0
        # Members with the same stream get the same noise.
        self.streams = np.arange(size) % members if share_noise else np.arange(size)
        self.forcing: Forcing | None = None
        self.labels: dict[str, np.ndarray] = {}  # what tells branched members apart, beside their settings
        keep_compiled_code()
        self._annual_cycle = backgrounds.tabulate(self.background)
        state = model.at_rest(size)
        if noise is None:
            state = state._replace(tau_x=self.settings.kick * grid.KICK[..., None])
        self.set_state(state, np.zeros((len(noise.persistence) if noise else 0, size)))

    def __len__(self) -> int:
        return len(self.settings.drag)

    def set_state(self, state: model.CoupledState, amplitudes: Floats) -> None:
        """Put the members into a state, under the current ``settings``.

        Parameters
        ----------
        state, amplitudes
            As the properties of those names give them.
        """
        # Members can step together only if they share the settings that the operators depend on.
        shared = np.column_stack([self.settings.equivalent_depth, self.settings.atmosphere_damping])
        _, kind = np.unique(shared, axis=0, return_inverse=True)
        self._groups, self._coefficients, in_groups = [], [], []
        for alike in (np.flatnonzero(kind == k) for k in range(kind.max() + 1)):
            coefficients, size = self.coefficients(alike[0]), _group_size(len(alike))
            for first in range(0, len(alike), size):
                numbers = np.resize(alike[first : first + size], size)  # the last group is filled by repeats
                settings = Settings(*(values[numbers] for values in self.settings))
                arrays = self.cast((model.members_of(state, numbers), amplitudes[:, numbers], settings))
                streams = self.streams[numbers].astype(np.int32)
                self._groups.append(stepping.MemberGroup._make((*arrays, streams)))
                self._coefficients.append(coefficients)
                in_groups.append(numbers)
        self._order = np.unique(np.concatenate(in_groups), return_index=True)[1]

    def first_member(self) -> Ensemble:
        """A copy of member 0 as an ensemble of its own, which goes on with the same noise."""
        return self.members_numbered([0])

    def members_numbered(self, numbers: ArrayLike) -> Ensemble:
        """Copy some members into an ensemble of their own. Each goes on with the noise that it had.

        Parameters
        ----------
        numbers
            The members, which may repeat.
        """
        chosen, numbers = copy.copy(self), np.asarray(numbers)
        chosen.settings = Settings(*(values[numbers] for values in self.settings))
        chosen.streams = self.streams[numbers]
        chosen.labels = {name: values[numbers] for name, values in self.labels.items()}
        chosen.set_state(model.members_of(self.state, numbers), self.amplitudes[:, numbers])
        return chosen

    def coefficients(self, member: int) -> model.Coefficients:
        """The fixed arrays with which that member steps."""
        with self.precision():
            return model.coefficients_of(self._annual_cycle, self.settings_of(member), self.dtype)

    def settings_of(self, member: int) -> Settings:
        """One member's settings, as numbers."""
        return Settings(*(float(values[member]) for values in self.settings))

    def precision(self) -> Any:
        """A context in which this thread's JAX calls have the ensemble's precision."""
        return jax.enable_x64(self.dtype == np.float64)

    def cast(self, arrays: Any) -> Any:
        """Any nested arrays in the ensemble's precision."""
        return jax.tree.map(lambda array: np.asarray(array, self.dtype), arrays)

    @property
    def state(self) -> model.CoupledState:
        """The ocean, SST and atmosphere of every member."""
        return model.members_of(model.joined([group.state for group in self._groups]), self._order)

    @property
    def amplitudes(self) -> Floats:
        """The noise's amplitudes in standard deviations, as ``(mode, member)``."""
        return self._gathered([group.amplitudes for group in self._groups])

    def now(self, fields: Sequence[str] = ()) -> dict[str, Floats]:
        """The indices and those ``fields`` at this step, shaped like one step of `advance`."""
        state = self.state
        with self.precision():
            return {name: np.asarray(OUTPUTS[name].read(state))[None] for name in _names(fields)}

    def steps_at_once(self, fields: Sequence[str] = ()) -> int:
        """How many steps are taken in one compiled call, so that the output of those ``fields`` is small."""
        per_step = len(self) * self.dtype.itemsize * (len(INDICES) + len(fields) * math.prod(grid.SHAPE))
        years = 10 if fields else np.clip(1000 // len(self), 10, 100)  # enough to outweigh the cost of a call
        return int(np.clip(RECORD_BYTES // per_step, 1, years * grid.STEPS_PER_YEAR))

    def advance(self, steps: int, fields: Sequence[str] = ()) -> dict[str, Floats]:
        """Take some ten-day steps.

        Parameters
        ----------
        steps
            How many to take.
        fields
            The names of any `FIELDS` to record beside the `INDICES`.

        Returns
        -------
        dict of numpy.ndarray
            The values after each step: indices as ``(step, member)``, and fields as
            ``(step, lon, lat, member)``. `INDICES` and `FIELDS` give their units.

        Raises
        ------
        BlowUpError
            If a member becomes unstable.
        """
        names, capacity = _names(fields), self.steps_at_once(fields)
        counts = [min(capacity, steps - first) for first in range(0, max(steps, 1), capacity)]
        pieces = [self._advance(count, capacity, names) for count in counts]
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in names}

    def _advance(self, steps: int, capacity: int, names: tuple[str, ...]) -> dict[str, Floats]:
        coefficients, noise, is_double = self._coefficients, self.cast(self.noise), self.dtype == np.float64
        counters = [np.int32(number) for number in (self.seed, self.step, steps)]
        winds = None
        if self.forcing is not None:
            winds = self.forcing.at(self.step + 1 + np.arange(capacity))
            winds = winds._replace(values=self.cast(winds.values))

        def run(job: tuple[int, stepping.MemberGroup]) -> tuple[Any, dict[str, Floats]]:
            keep_compiled_code()  # this may be another process
            with jax.enable_x64(is_double):
                group, output = stepping.run(
                    job[1], coefficients[job[0]], noise, winds, *counters, capacity, names
                )
                return jax.device_get(group), {name: np.asarray(output[name])[:steps] for name in output}

        groups, parts = zip(*parallel_map(run, list(enumerate(self._groups))), strict=True)
        records = {name: self._gathered([part[name] for part in parts]) for name in parts[0]}
        self._check(records)
        self._groups, self.step = list(groups), self.step + steps
        return records

    def _gathered(self, parts: Sequence[Any]) -> Floats:
        return np.concatenate(parts, axis=-1)[..., self._order]

    def _check(self, records: Mapping[str, Floats]) -> None:
        limit = surface.MAX_SUBSTEPS
        faults = {
            f"its currents needed more than {limit} SST sub-steps": records["substeps"] > limit,
            "Niño3 passed ±25 K": np.abs(records["nino3"]) > 25,
            "its state was no longer finite": ~np.isfinite(sum(records[name] for name in INDICES)),
        }
        failures = [(np.argwhere(where)[0].tolist(), cause) for cause, where in faults.items() if where.any()]
        if failures:
            (offset, member), cause = min(failures)
            step, settings = self.step + 1 + offset, self.settings_of(member)._asdict()
            changed = ", ".join(f"{k}={v:g}" for k, v in settings.items() if v != Settings._field_defaults[k])
            raise BlowUpError(
                f"Member {member} blew up at step {step} (year {step // grid.STEPS_PER_YEAR + 1}): {cause}. "
                f"Its settings were {changed or 'the defaults'}. Weaken the drag, heating or noise."
            )


def swept(values: Mapping[str, ArrayLike], members: int) -> list[dict[str, float]]:
    """Every combination of the values, if a run with that many members for each is not too large."""
    lists = {name: np.array(each, float, ndmin=1).tolist() for name, each in values.items()}
    size = members * math.prod(map(len, lists.values()))
    if not 1 <= size <= MAX_MEMBERS:
        raise InputError(f"A run has 1 to {MAX_MEMBERS:,} members, not {size:,}.")
    return [dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values())]


def _names(fields: Sequence[str]) -> tuple[str, ...]:
    if unknown := [name for name in fields if name not in FIELDS]:
        raise InputError(f"{unknown[0]!r} is not a field. Choose from {', '.join(FIELDS)}.")
    return (*INDICES, *dict.fromkeys(fields))


def _group_size(members: int) -> int:
    """Enough members to fill a core's vector units, and few enough to fit its cache.

    It does not depend on the number of cores, because chaos would make the results depend on it too.
    """
    if not is_on_cpu():
        return members
    return 16 if members > 10 else 1
