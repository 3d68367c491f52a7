"""The Zebiak–Cane model as a forecaster, started from observed maps and corrected by its own record."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tradewind import indices, timeline
from tradewind.errors import InputError, ShortRecordError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import earlier_forecasts, earlier_starts, season_pooling, seasonal_spread
from tradewind.forecast import Forecast, Task
from tradewind.inputs import Inputs
from tradewind.models.dynamical import pacific
from tradewind.models.dynamical.pacific import PacificPreprocessor
from tradewind.models.preprocessing.fields import MAX_MONTHS_LATE
from tradewind.models.preprocessing.indices import Batched
from tradewind.prepare import maps
from tradewind.runtime.archive import saveable
from tradewind.runtime.checks import check_choice, check_range, check_ranges
from tradewind.timeline import Floats, Months, month_in_year

if TYPE_CHECKING:
    from tradewind.zebiak_cane import Ensemble, Settings
    from tradewind.zebiak_cane.nudging import Pull, StartingState, YearOfStarts

INITIALISATIONS = ("nudging", "variational")
# The box of the model from which each target is forecast.
BOXES = {
    **{prefix + box: box for box in ("nino34", "nino3", "nino4", "nino12") for prefix in ("", "r")},
    "oni": "nino34",
    "roni": "nino34",
    "icen": "nino12",
}
# Starts' worth of belief that the amplitude is right, and that the error is as large as the target's swings.
AMPLITUDE_PRIOR, SPREAD_PRIOR = 1, 12
SST_ALONE_NOTE = (
    "Zebiak–Cane was started without sea level, so its thermocline is a guess from the winds, and it has "
    "about the skill of persistence. Give a field of sea level or heat content across the Pacific."
)


@saveable("zebiak-cane-settings")
@dataclass(frozen=True)
class ZebiakCane:
    """The coupled model of Zebiak and Cane, started from observed fields.

    It forecasts the Niño indices, the ONI and the RONI. It needs five years of monthly SST over the tropical
    Pacific, and has little skill without sea level or heat content too. It also uses the zonal wind. Its
    bias, amplitude and spread come from its own forecasts from earlier starts.

    The defaults were chosen on starts before 2002. The physical ones differ from those of a free run.

    Parameters
    ----------
    initialisation
        ``"nudging"`` pulls the model toward the observations at each step. ``"variational"`` then uses the
        model's gradients to fit its last four months to them, which takes several times as long.
    months
        The months of observations before each start, from 4 to 48.
    sst_nudging, thermocline_nudging, wind_nudging
        The share of each misfit that is closed in a ten-day step.
    error_learning, error_months
        For SST and for the thermocline, the share of each misfit that is put down to a lasting error in the
        model's tendency, and the months over which that error fades. It goes on acting in the forecast.
    scale
        The observed anomalies are multiplied by this, and the forecast is divided by it. A small one keeps
        the model nearly linear. At full size, it ends each La Niña too soon.
    drag, convergence, mean_upwelling, anomalous_upwelling, warm_subsurface, cold_subsurface, sst_damping
        As in `zebiak_cane.Settings`.

    References
    ----------
    Zebiak and Cane (1987), Mon. Wea. Rev. 115, 2262–2278.
    """

    name: ClassVar[str] = "zebiak-cane"
    needs_maps: ClassVar[bool] = True
    is_dynamical: ClassVar[bool] = True
    initialisation: str = "variational"
    months: int = 12
    sst_nudging: float = 1.0
    thermocline_nudging: float = 1.0
    wind_nudging: float = 0.1
    error_learning: tuple[float, float] = (0.03, 0.026)
    error_months: tuple[float, float] = (11.0, 30.0)
    scale: float = 0.1
    drag: float = 0.56
    convergence: float = 0.4
    mean_upwelling: float = 2.2
    anomalous_upwelling: float = 2.7
    warm_subsurface: float = 28.0
    cold_subsurface: float = 82.0
    sst_damping: float = 40.0

    def __post_init__(self) -> None:
        check_choice("initialisation", self.initialisation, INITIALISATIONS)
        if np.shape(self.error_learning) != (2,) or np.shape(self.error_months) != (2,):
            raise InputError(
                "error_learning and error_months each take two values: for SST and the thermocline."
            )
        check_ranges(self, months=(4, 48), error_learning=(0, 0.5), error_months=(0.1, 120))
        check_range("scale", self.scale, 0.001, 1)
        check_ranges(self, sst_nudging=(0, 1), thermocline_nudging=(0, 1), wind_nudging=(0, 1))

    def suits(self, history: Inputs, task: Task) -> bool:
        """Say whether the targets are Niño indices, and the data hold a field of SST to start from.

        Parameters
        ----------
        history, task
            As for `Model.fit`.
        """
        return all(map(_box_of, task.targets)) and "sst" in pacific.usable(history)

    def fit(self, history: Inputs, task: Task) -> FittedZebiakCane:
        if others := [name for name in task.targets if not _box_of(name)]:
            raise InputError(
                f"zebiak-cane is a model of the tropical Pacific, and cannot forecast {others[0]}. Choose a "
                "Niño index, oni or roni as the target, or another model."
            )
        with invoke.fit_cache():
            uncorrected = self._uncorrected[pacific.has_thermocline(pacific.required(history))]
            inits = earlier_starts(history, task)
            forecasts = earlier_forecasts(uncorrected, history, task, inits).mean
            variance = np.nanvar(history.table(task.targets).values, axis=0)[:, None]
            correction = _correction(forecasts, task.observed(history, inits), inits, variance)
            return FittedZebiakCane(uncorrected.fit(history, task), *correction)

    def initial_state(self, history: Inputs) -> Ensemble:
        """Give the model in the observed state, to perturb it or to run it on by hand.

        The anomalies are at their full size, whatever ``scale`` is. The model runs on from there with no
        correction, and without its tendency errors.

        Parameters
        ----------
        history
            The fields before the start.

        Returns
        -------
        zebiak_cane.Ensemble
            One member without noise, at the last step before the month ``history.end``.
        """
        from tradewind.zebiak_cane import Ensemble, grid, model, nudging

        history = history if isinstance(history, Inputs) else Inputs(history)
        fields, inits = PacificPreprocessor.learn(history, pacific.required(history)), np.array([history.end])
        _check_up_to_date(fields, history, inits)
        full_size = replace(self, scale=1.0)
        states = _start(full_size, _observed(full_size, fields, history, inits)).state
        ensemble = Ensemble(_physics(self)._replace(kick=0.0)._asdict())
        ensemble.set_state(
            model.members_of(nudging.single(states), month_in_year(inits)), ensemble.amplitudes
        )
        ensemble.step = grid.last_step_before(history.end)
        return ensemble

    @cached_property
    def _uncorrected(self) -> dict[bool, _Uncorrected]:
        """They are made once, because earlier forecasts are remembered by the model's identity."""
        return {has_thermocline: _Uncorrected(self, has_thermocline) for has_thermocline in (False, True)}


@dataclass(frozen=True)
class _Uncorrected:
    """The model's own anomalies. Starts with and without sea level err differently, so it makes one kind."""

    model: ZebiakCane
    has_thermocline: bool

    def fit(self, history: Inputs, task: Task) -> UncorrectedRuns:
        channels = pacific.required(history)
        if pacific.has_thermocline(channels) != self.has_thermocline:
            raise ShortRecordError("The field of sea level does not span the same years as that of SST.")
        # The model follows the observed Niño 3.4 better in a box that reaches further west.
        boxes = tuple("central" if box == "nino34" else box for box in map(_box_of, task.targets))
        return UncorrectedRuns(self.model, task, PacificPreprocessor.learn(history, channels), boxes)


@saveable("zebiak-cane-runs")
@dataclass(frozen=True)
class UncorrectedRuns(Batched):
    """Runs the model from observed states, and gives its SST anomalies in K.

    ``boxes`` names the model's box for each target. Without it, each target has its own.
    """

    model: ZebiakCane
    task: Task
    fields: PacificPreprocessor
    boxes: tuple[str, ...] = ()

    def covers(self, history: Inputs, inits: Months) -> np.ndarray:
        return self.fields.months_late(history, inits)[0, :, None] <= MAX_MONTHS_LATE

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        task, years = self.task, timeline.year_of(inits)
        paths = np.empty((1 + task.horizon, len(inits), len(task.targets)))
        for year in np.unique(years):
            starts = inits[years == year]
            means = _box_means(self.model, _observed(self.model, self.fields, history, starts), task.horizon)
            runs = np.stack([means[box] for box in self.boxes or map(_box_of, task.targets)], axis=-1)
            paths[:, years == year] = runs[:, month_in_year(starts)] / self.model.scale
        if not np.all(np.abs(paths) < 100):
            raise InputError(
                "zebiak-cane blew up. Lower its drag, or bring its settings nearer the defaults."
            )
        return task.forecast(inits, task.periods(paths[1 + task.first_step :], [1] * len(task.targets)))


@saveable("zebiak-cane")
@dataclass(frozen=True)
class FittedZebiakCane(Batched):
    """A trained `ZebiakCane`. ``bias`` is ``(target, lead)``; the others have a row for each start month."""

    runs: UncorrectedRuns
    bias: Floats
    amplitude: Floats
    spread: Floats

    def covers(self, history: Inputs, inits: Months) -> np.ndarray:
        return self.runs.covers(history, inits)

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        fields, month = self.runs.fields, month_in_year(inits)
        late = _check_up_to_date(fields, history, inits)
        mean = self.amplitude[month] * self.runs.predict_many(history, inits).mean - self.bias
        forecast = self.runs.task.forecast(inits, mean, spread=self.spread[month])
        forecast = forecast.widened(self._late_variance(inits, late))
        notes = [] if fields.has_thermocline else [SST_ALONE_NOTE]
        notes += [
            f"Zebiak–Cane ran without the last maps of {maps.CHANNELS[field.channel]} before some starts."
            for field, months in zip(fields.fields, late, strict=True)
            if months.any()
        ]
        return replace(forecast, notes=tuple(notes))

    def _late_variance(self, inits: Months, late: Months) -> Floats:
        """A start from late maps is worth what one in their own month is, at a lead that much longer."""
        is_ocean = [pacific.ROLE_OF[field.channel] is not pacific.STRESS for field in self.runs.fields.fields]
        months, leads = late[is_ocean].max(axis=0), np.array(self.runs.task.leads)
        later = np.abs((leads + months[:, None])[..., None] - leads).argmin(axis=-1)
        stale = np.take_along_axis(self.spread[month_in_year(inits - months)], later[:, None], axis=-1)
        return np.maximum(stale**2 - self.spread[month_in_year(inits)] ** 2, 0)


def _box_of(target: str) -> str:
    """The model's box for a target, or nothing if it has none."""
    index = indices.index_named(target)
    return BOXES.get(index.name, "") if index else ""


def _check_up_to_date(fields: PacificPreprocessor, history: Inputs, inits: Months) -> Months:
    """Refuse a start long after the last map of SST. Returns `PacificPreprocessor.months_late`."""
    late = fields.months_late(history, inits)
    if len(stale := inits[late[0] > MAX_MONTHS_LATE]):
        raise ShortRecordError(
            f"The field of SST has no map of the equatorial Pacific in the {MAX_MONTHS_LATE + 1} months "
            f"before {timeline.iso(stale[0])}. Give a field that reaches each start, or start earlier."
        )
    return late


def _physics(model: ZebiakCane) -> Settings:
    from tradewind.zebiak_cane.settings import Settings, checked

    return checked({name: getattr(model, name) for name in Settings._fields if hasattr(model, name)})


def _year_of_starts(model: ZebiakCane) -> YearOfStarts:
    from tradewind.zebiak_cane.nudging import year_of_starts

    return year_of_starts(_physics(model), tuple(pacific.LON), tuple(pacific.LAT))


def _pull(model: ZebiakCane) -> Pull:
    from tradewind.zebiak_cane import grid, nudging

    return nudging.Pull(
        np.array([model.sst_nudging, model.thermocline_nudging, model.wind_nudging]),
        np.array(model.error_learning),
        np.exp(-1 / (grid.STEPS_PER_MONTH * np.array(model.error_months))),
    )


def _observed(model: ZebiakCane, fields: PacificPreprocessor, history: Inputs, inits: Months) -> Floats:
    """The maps before the starts of one year, with a member for each calendar month. The others have none."""
    recent = model.scale * fields.before(history, inits, int(model.months))
    observed = np.full((*recent.shape[:-1], 12), np.nan)
    observed[..., month_in_year(inits)] = recent
    return observed


def _box_means(model: ZebiakCane, observed: Floats, months: int) -> dict[str, Floats]:
    """As `nudging.forecast`. A fold's own runs come up again among the earlier forecasts of the next fold."""
    from tradewind.zebiak_cane import nudging

    def run() -> dict[str, Floats]:
        return nudging.forecast(_year_of_starts(model), _start(model, observed), _pull(model), months)

    return invoke.memoize(model, ("runs", hashlib.sha256(observed.tobytes()).digest(), months), run)


def _start(model: ZebiakCane, observed: Floats) -> StartingState:
    """The states that follow from the `_observed` maps. A member that has none is at rest."""
    from tradewind.zebiak_cane import nudging, variational

    year, pull = _year_of_starts(model), _pull(model)
    start = nudging.nudged(year, observed, pull)
    if model.initialisation == "nudging":
        return start
    first_guess = start._replace(state=nudging.nudged(year, observed, pull, variational.MONTHS).state)
    return variational.fitted(year, first_guess, observed, pacific.LON, pacific.LAT, model.scale)


def _correction(
    forecasts: Floats, outcomes: Floats, inits: Months, variance: Floats
) -> tuple[Floats, Floats, Floats]:
    """The bias, amplitude and remaining error, from earlier starts as ``(init, target, lead)``.

    With no earlier starts, the forecast is left as it is, and its error has the target's own ``variance``.
    """
    is_valid, month = np.isfinite(forecasts + outcomes), month_in_year(inits)
    count, weights = is_valid.sum(axis=0), season_pooling(inits)

    def mean(values: Floats) -> Floats:
        return np.where(is_valid, values, 0).sum(axis=0) / np.maximum(count, 1)

    x, y = (np.where(is_valid, values - mean(values), 0) for values in (forecasts, outcomes))
    prior = AMPLITUDE_PRIOR * variance
    amplitude = np.maximum(np.tensordot(weights, x * y, 1) + prior, 0)
    amplitude /= np.tensordot(weights, x * x, 1) + prior
    errors = amplitude[month] * forecasts - outcomes

    # A run of El Niños looks like a bias. So it is shrunk, and is zero within one standard error of zero.
    bias = mean(errors)
    uncertainty = variance * 12 / np.maximum(count, 1)  # a year of starts is about one sample
    bias *= 1 - uncertainty / np.maximum(bias**2, uncertainty)
    squares = count * np.nan_to_num(seasonal_spread(errors - bias, inits)) ** 2
    return bias, amplitude, np.sqrt((squares + SPREAD_PRIOR * variance) / (count + SPREAD_PRIOR))
