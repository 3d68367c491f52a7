"""Several models combined into one forecast, weighted by how well each has done so far."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from tradewind.errors import InputError
from tradewind.evaluate import invoke
from tradewind.evaluate.calibration import earlier_forecasts, earlier_starts, lead_pooling
from tradewind.forecast import Forecast, Task, normalised, notes_of, reordered, resample
from tradewind.inputs import Inputs
from tradewind.models.index.oscillator import Oscillator
from tradewind.models.index.prior import Prior
from tradewind.models.index.reservoir import Reservoir
from tradewind.models.maps.convolutional import MtlNet
from tradewind.models.maps.ridge import TropicalRidge
from tradewind.models.meta.extended import Extended
from tradewind.models.meta.longest import Longest
from tradewind.models.meta.map_part import MapPart
from tradewind.models.preprocessing.fields import usable_channels
from tradewind.models.preprocessing.indices import Batched, IndexPreprocessor
from tradewind.models.registry import as_model
from tradewind.protocol import (
    Fitted,
    Model,
    fit_seconds,
    manages_own_parallelism,
    name_of,
    needs_maps,
    suitable_parts,
    suits,
)
from tradewind.runtime.archive import saveable
from tradewind.runtime.checkpoints import is_known_code
from tradewind.timeline import Floats, Months

Share = float | Mapping[int, float]
SPREAD_PRIOR = 24  # starts' worth of belief that the parts' own spread is right
SPREAD_SHRINKAGE = 0.4  # how far a spread moves toward its lead's mean spread, on a logarithmic scale
PARTS = (
    Oscillator(),
    Reservoir(),
    Extended(),
    Extended(Oscillator(), "extended-oscillator"),
    Longest(),
    Prior(),
)
# For the dipole: the shares of the blend of indices, the ridge and the network. They are fixed, because a few
# decades hold too few events to learn them from. A coarse map blurs the poles' present state, so the
# network's share grows over the first leads.
DIPOLE_SHARES: tuple[Share, ...] = (0.5, 1.0, {-1: 0.0, 3: 1.0})
# The other parts already persist the dipole, and the blend gains nothing from a network that does too.
NETWORK = MtlNet(members=5, shortcut=False, place_weights="bias")
NETWORK_YEARS = 40


@dataclass(frozen=True)
class Blend:
    """A weighted mean of several models, and Tradewind's default.

    The blend runs a causal hindcast of its parts inside the training period. For each lead, it then finds the
    non-negative weights that minimise those errors. The weights sum to at most one, so a lead without skill
    falls back to climatology. The parts' quantiles are averaged, and scaled to fit the same errors.

    A part may be absent at some starts and leads, which its fitted model says through ``covers``. The mean of
    the other parts then stands in for it.

    Parameters
    ----------
    parts
        The models to combine, or built-in models' names. One whose ``suits`` method refuses the data is left
        out.
    caution
        The ridge penalty that pulls the weights toward ``shares``, in units of squared standardised error.
        With ``math.inf`` the weights are the shares, and the parts' spread is left as it is.
    ridge, network
        Models of maps that are averaged in when the target is the dipole and the data hold fields. The ridge
        needs ten years of them, and the network forty. None leaves one out. Changing one of the network's
        settings by name, as in ``--set network.members=5``, adds a small `MtlNet`.
    shares
        Each part's relative weight before any evidence, as a number, or as a dict from leads in months to
        numbers, which is interpolated. None gives equal shares.

    Examples
    --------
    >>> import tradewind as tw
    >>> blend = tw.models.Blend((tw.models.Oscillator(), tw.models.Persistence()))
    >>> fitted = tw.fit(blend, "sample", leads=[12])
    >>> fitted.names, fitted.weights.shape  # by target, lead and part
    (('oscillator', 'persistence'), (1, 1, 2))
    """

    name: ClassVar[str] = "blend"
    parts: tuple[Model, ...] = PARTS
    caution: float = 1000.0
    ridge: TropicalRidge | None = TropicalRidge()
    network: MtlNet | None = field(default=None, metadata={"if_used": NETWORK})
    shares: tuple[Share, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(map(as_model, self.parts)))
        if not self.parts or not self.caution > 0:
            raise InputError("A blend needs at least one part, and a positive caution.")
        if self.shares is not None and len(self.shares) != len(self.parts):
            raise InputError(f"A blend of {len(self.parts)} parts needs as many shares.")

    @property
    def needs_maps(self) -> bool | tuple[str, ...]:
        return any(needs_maps(part, ()) for part in self.parts) or ("dmi",)

    @property
    def fit_seconds(self) -> float:
        return sum(map(fit_seconds, self.parts))

    @property
    def releases_gil(self) -> bool:
        return is_known_code(self)

    def manages_own_parallelism(self, history: Inputs, task: Task) -> bool:
        has_network = self.network is not None and _has_dipole_maps(history, task)
        return has_network or any(manages_own_parallelism(part, history, task) for part in self.parts)

    def calibrates_on(self, history: Inputs, task: Task) -> list[tuple[Model, Task]]:
        return (
            [] if math.isinf(self.caution) else [(part, task) for part in suitable_parts(self, history, task)]
        )

    def fit(self, history: Inputs, task: Task) -> Fitted:
        if (self.ridge or self.network) and _has_dipole_maps(history, task):
            return self._with_maps().fit(history, task)
        with invoke.fit_cache():
            numbers = [k for k, part in enumerate(self.parts) if suits(part, history, task)]
            numbers = numbers or list(range(len(self.parts)))  # so that a part says what it lacks
            parts = [self.parts[k] for k in numbers]
            shares = _shares_by_lead([self.shares[k] if self.shares else 1.0 for k in numbers], task.leads)
            preprocessor = IndexPreprocessor.learn(history, task, with_predictors=False)
            calibration: tuple[Floats, Floats, Floats]
            if math.isinf(self.caution):
                ones = np.ones((len(task.targets), len(task.leads)))
                calibration = ones[..., None] * shares, ones, 0 * ones
            else:
                calibration = _calibrate(parts, shares, self.caution, preprocessor, history)
            fitted = tuple(invoke.fit_once(part, history, task) for part in parts)
            return FittedBlend(preprocessor, tuple(map(name_of, parts)), fitted, shares, *calibration)

    def _with_maps(self) -> Blend:
        """The blend with fixed weights whose parts are this one, the ridge and the network."""
        return invoke.memoize(self, "with maps", self._add_maps)  # so that all folds share its parts' work

    def _add_maps(self) -> Blend:
        candidates = (
            replace(self, ridge=None, network=None),
            self.ridge and MapPart(self.ridge),
            self.network and MapPart(replace(self.network, keep_trained=True), NETWORK_YEARS),
        )
        parts, shares = zip(
            *(pair for pair in zip(candidates, DIPOLE_SHARES, strict=True) if pair[0]), strict=True
        )
        return Blend(parts, math.inf, None, None, shares)


@saveable("blend")
@dataclass(frozen=True)
class FittedBlend(Batched):
    """A trained `Blend`.

    ``shares`` is ``(lead, part)`` and ``weights`` is ``(target, lead, part)``. ``inflation`` multiplies the
    parts' spread, and ``mean_spread`` is that spread's mean in training; both are ``(target, lead)``.
    """

    preprocessor: IndexPreprocessor
    names: tuple[str, ...]
    parts: tuple[Fitted, ...]
    shares: Floats
    weights: Floats
    inflation: Floats
    mean_spread: Floats

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        task, climatology = self.preprocessor.task, self.preprocessor.expected(inits)
        forecasts = [invoke.predict_where_covered(part, history, inits, task) for part in self.parts]
        anomalies = np.stack([forecast.mean - climatology for forecast in forecasts], axis=-1)
        mean = climatology + (_fill_absent(anomalies, self.shares) * self.weights).sum(axis=-1)
        blended = replace(task.forecast(inits, mean), notes=notes_of(forecasts))

        has_members = np.array([forecast.members is not None for forecast in forecasts])
        shares = normalised(self.shares * np.isfinite(anomalies) * (has_members | ~has_members.any()))
        late = sum(shares[..., k] * forecast.late_variance for k, forecast in enumerate(forecasts))
        if not has_members.any() or not shares.any(axis=-1).all():
            return blended.widened(late)  # the evaluation adds a spread from the blend's earlier errors
        quantiles = np.zeros((*mean.shape, task.members))
        for share, forecast in zip(np.moveaxis(shares, -1, 0)[..., None], forecasts, strict=True):
            if forecast.members is not None:
                quantiles += np.where(share > 0, share * np.sort(resample(forecast.members, task.members)), 0)

        # The calibration is for complete inputs, so what lateness adds is set aside and then put back.
        variance = quantiles.var(axis=-1)
        spread = np.sqrt(np.maximum(variance - late, 0.01 * variance))
        spread = self.inflation * _shrink_spread(spread, self.mean_spread)
        factor = spread / np.sqrt(np.where(variance > 0, variance, np.inf))
        scatter = (quantiles - quantiles.mean(axis=-1, keepdims=True)) * factor[..., None]
        # The first part with members lends their order, so that each member is a whole trajectory.
        template = next(forecast.members for forecast in forecasts if forecast.members is not None)
        scatter = reordered(scatter, resample(template, task.members))
        return replace(blended, members=mean[..., None] + scatter).widened(late)


def _has_dipole_maps(history: Inputs, task: Task) -> bool:
    return task.targets == ("dmi",) and bool(usable_channels(history))


def _shares_by_lead(shares: Sequence[Share], leads: Sequence[int]) -> Floats:
    """As ``(lead, part)``, summing to one at each lead."""
    knots = (sorted(share.items()) if isinstance(share, Mapping) else [(0, share)] for share in shares)
    table = np.column_stack([np.interp(leads, *np.transpose(each)) for each in knots])
    if not (np.all(table >= 0) and table.any(axis=1).all()):
        raise InputError("A blend's shares must not be negative, and one must be positive at each lead.")
    return normalised(table)


def _mean_of_present(values: Floats, shares: Floats) -> Floats:
    """The weighted mean over the parts, on the last axis, that are not NaN. It is zero where none is."""
    return (np.nan_to_num(values) * normalised(shares * np.isfinite(values))).sum(axis=-1)


def _fill_absent(anomalies: Floats, shares: Floats) -> Floats:
    """Let the mean of the parts that are present stand in for each absent one."""
    is_present = np.isfinite(anomalies)
    if is_present.all():
        return anomalies
    return np.where(is_present, anomalies, _mean_of_present(anomalies, shares)[..., None])


def _calibrate(
    parts: Sequence[Model], shares: Floats, caution: float, preprocessor: IndexPreprocessor, history: Inputs
) -> tuple[Floats, Floats, Floats]:
    """Learn a `FittedBlend`'s weights, inflation and mean spread from the parts' earlier forecasts."""
    task, scale = preprocessor.task, preprocessor.target_scale
    inits = earlier_starts(history, task)
    records = [earlier_forecasts(part, history, task, inits) for part in parts]
    means, spreads = (np.stack(arrays, axis=-1) for arrays in zip(*records, strict=True))
    observed = preprocessor.outcomes(history, inits)
    is_valid = np.isfinite(observed) & np.isfinite(means).any(axis=-1)
    anomalies = (means - preprocessor.expected(inits)[..., None]) / scale[..., None]
    anomalies = _fill_absent(np.where(is_valid[..., None], anomalies, 0), shares)
    observed = np.where(is_valid, observed, 0)
    pooling = lead_pooling(task.leads)

    # A ridge regression toward the shares, held to non-negative weights that sum to at most one.
    gram = np.einsum("tlab,lk->tkab", np.einsum("itla,itlb->tlab", anomalies, anomalies), pooling)
    moments = np.einsum("tla,lk->tka", np.einsum("itla,itl->tla", anomalies, observed), pooling)
    weights = np.linalg.solve(gram + caution * np.eye(len(parts)), (moments + caution * shares)[..., None])
    weights = np.maximum(weights[..., 0], 0)
    weights /= np.maximum(weights.sum(axis=-1, keepdims=True), 1)

    errors = ((anomalies * weights).sum(axis=-1) - observed) * scale
    spread = _mean_of_present(spreads, shares)
    is_valid &= spread > 0
    counts = is_valid.sum(axis=0)
    mean_spread = np.sqrt((spread**2 * is_valid).sum(axis=0) / np.maximum(counts, 1))
    z = np.divide(errors, _shrink_spread(spread, mean_spread), out=np.zeros_like(errors), where=is_valid)
    inflation = np.sqrt(((z**2).sum(axis=0) @ pooling + SPREAD_PRIOR) / (counts @ pooling + SPREAD_PRIOR))
    return weights, inflation, mean_spread


def _shrink_spread(spread: Floats, mean_spread: Floats) -> Floats:
    """Shrink each spread toward the mean spread at that lead, unless that is zero.

    The parts' spread varies with the season more than their errors do.
    """
    ratio = np.divide(mean_spread, spread, out=np.ones_like(spread), where=(spread > 0) & (mean_spread > 0))
    return spread * ratio**SPREAD_SHRINKAGE
