"""The settings of a teleconnection, checked as they are read. docs/teleconnections.md describes each key."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import to_jsonable_python

from tradewind import timeline
from tradewind.data.tabular.cells import to_number
from tradewind.errors import InputError
from tradewind.evaluate.splits import Blocked, Causal, Fold, HoldOut, LeaveOneOut, Scheme
from tradewind.evaluate.tuning import with_settings
from tradewind.models import FIELD_MODELS
from tradewind.models.field.protocol import FieldModel
from tradewind.models.registry import as_model
from tradewind.prepare import Box
from tradewind.prepare.series import parse_years, season_months
from tradewind.protocol import name_of

DEFAULT_MODELS = ("network", "ridge", "pcr", "cca")
MIN_TRAINING_YEARS, MIN_TESTED_YEARS = 10, 5
PREFERRED_TRAINING_YEARS = 15  # before the first test of a forward scheme, if the record allows
CPT_TRAINING_YEARS = 8
MAX_PREDICTORS, MAX_THRESHOLDS = 200, 50


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _paths(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [_paths(each) for each in given]
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _calendar_month(given: Any) -> int:
    for number, name in enumerate(timeline.MONTH_NAMES, 1):
        if str(given).lower() in (str(number), f"{number:02d}", name.lower(), name[:3].lower()):
            return number
    raise InputError(f"{given!r} is not a month. Write it as Sep or 9.")


def _target(given: Any) -> Box | tuple[str, ...]:
    """Numbers that could be degrees are a box. Anything else names stations."""
    items = given.split(",") if isinstance(given, str) else _listed(given)
    numbers = [to_number(str(item).strip()) for item in items]
    is_quoted = not isinstance(given, str) and all(isinstance(item, str) for item in items)
    is_degrees = not is_quoted and all(number is not None and abs(number) <= 540 for number in numbers)
    if is_degrees or not items or not all(isinstance(item, str | int) for item in items):
        return Box.of(given)
    return tuple(map(str, _listed(given)))


Years = Annotated[tuple[int, int], BeforeValidator(parse_years)]
Region = Annotated[Box, BeforeValidator(Box.of)]
Target = Annotated[Any, PlainValidator(_target)]  # a box, or the names of stations
Listed = BeforeValidator(_listed)
Month = Annotated[str, BeforeValidator(lambda text: timeline.iso(timeline.parse_month(str(text))))]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Seasonal(_Strict):
    """How to read one field, and reduce it to one map a year."""

    data: Annotated[str | tuple[str, ...], BeforeValidator(_paths)] = ""
    forecast: Annotated[tuple[str, ...], BeforeValidator(_paths), Listed] = ()
    variable: str | None = None
    name: str | None = None
    season: Annotated[tuple[int, ...], BeforeValidator(season_months)] = ()
    start: Annotated[int, BeforeValidator(_calendar_month)] | None = None
    lead: int | None = Field(default=None, ge=0, le=120)
    box: Region | None = None
    box_mean: bool = False
    grid: float | None = Field(default=None, ge=0.05)
    combine: Literal["mean", "sum"] = "mean"
    divide_by: float = Field(default=1, gt=0)
    units: str | None = None
    detrend: Literal["damped", "linear", "moving", "none"] = "damped"
    window: int = Field(default=30, ge=2)
    skip: Annotated[tuple[Month, ...], Listed] = ()
    years_earlier: int = Field(default=0, ge=0, le=50)

    @model_validator(mode="after")
    def _every_key_applies(self) -> Self:
        if self.window != Seasonal.model_fields["window"].default and self.detrend != "moving":
            raise ValueError("a window belongs to detrend: moving")
        return self

    @property
    def sources(self) -> tuple[str, ...]:
        """Those of ``data`` and then of ``forecast``."""
        return tuple(filter(None, [*_listed(self.data), *self.forecast]))

    def with_variable(self, variable: str) -> Self:
        """Return the settings of one of several variables. A name is shared, so it gains the variable's."""
        return self.model_copy(update={"variable": variable, "name": self.name and f"{self.name} {variable}"})

    @property
    def season_name(self) -> str:
        """The season's initials, such as DJF."""
        return timeline.season_name(self.season[0] - 1, len(self.season))


class SchemeSettings(_Strict):
    """A scheme of `evaluate.splits`, with its ``gap`` in years, and the periods to train and test on."""

    name: Literal["leave-one-out", "blocked", "causal", "hold-out", "cpt"] = "leave-one-out"
    gap: int = Field(default=2, ge=0, le=10_000)
    blocks: int = Field(default=5, ge=2)
    train: Years | None = None
    validation: Years | None = None
    test: Years | None = None

    @model_validator(mode="after")
    def _every_key_applies(self) -> Self:
        if self.name == "hold-out" and not self.test:
            raise ValueError("hold-out needs its test years")
        if self.blocks != SchemeSettings.model_fields["blocks"].default and self.name != "blocked":
            raise ValueError("blocks belong to the blocked scheme")
        return self

    @property
    def min_training_years(self) -> int:
        """The fewest years on which a fold may train."""
        return CPT_TRAINING_YEARS if self.name == "cpt" else MIN_TRAINING_YEARS

    def folds(self, years: np.ndarray) -> list[Fold]:
        """Divide a record's years into folds, and refuse a record that is too short for them."""
        tested = years[is_among(years, self.test)]
        if self.name == "causal" and not self.test:
            preferred = min(PREFERRED_TRAINING_YEARS + self.gap, len(years) - MIN_TESTED_YEARS)
            tested = tested[max(preferred, MIN_TRAINING_YEARS + self.gap, len(years) // 3) :]
        if len(tested) < MIN_TESTED_YEARS:
            raise InputError(
                f"The data run from {years[0]} to {years[-1]}, which leaves {len(tested)} years to test. "
                f"{MIN_TESTED_YEARS} are needed."
            )
        folds = self._scheme(np.sum(years < tested[0] - self.gap)).folds(timeline.month_of(tested))
        for fold in folds:
            if (
                count := np.sum(self.is_training(fold, years) & ~self.is_validation(years))
            ) < self.min_training_years:
                raise InputError(
                    f"Only {count} years are left to train for {timeline.year_of(fold.inits[0])}, "
                    f"and {self.min_training_years} are needed. Give a longer record, or test fewer years at "
                    "once."
                )
        return folds

    def is_training(self, fold: Fold, years: np.ndarray) -> np.ndarray:
        """Return a mask of the years that train in a fold, validation years included."""
        is_allowed = is_among(years, self.train) | self.is_validation(years)
        if self.name == "cpt" and fold.withheld_until is not None:
            # CPT counts the window that it leaves out by position, and wraps it round the record's ends.
            apart = np.abs(np.arange(len(years)) - years.searchsorted(timeline.year_of(fold.inits[0])))
            return is_allowed & (np.minimum(apart, len(years) - apart) > self.gap)
        return is_allowed & fold.may_train_on(timeline.month_of(years))

    def is_validation(self, years: np.ndarray) -> np.ndarray:
        """Return a mask of the years that stop a network's training."""
        return is_among(years, self.validation) if self.validation else np.zeros(len(years), bool)

    def _scheme(self, earlier_years: int) -> Scheme:
        gap = 12 * self.gap
        # A hold-out is a true forecast, unless the training years are named or the earlier ones are too few.
        hold_out = HoldOut(gap, use_later_years=bool(self.train) or earlier_years < PREFERRED_TRAINING_YEARS)
        schemes = Causal(gap), LeaveOneOut(gap), Blocked(gap=gap, blocks=self.blocks), hold_out
        name = "leave-one-out" if self.name == "cpt" else self.name
        return next(scheme for scheme in schemes if scheme.name == name)


class Search(_Strict):
    """Choices for the first model's settings, tried inside every fold."""

    trials: int = Field(default=10, ge=1, le=1000)
    space: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)


class TeleconnectionSettings(_Strict):
    """The whole file. ``models`` are the names, and ``field_models`` has each model with its own settings."""

    title: str = ""
    predictors: tuple[Seasonal, ...] = Field(min_length=1, max_length=MAX_PREDICTORS)
    predictand: Seasonal
    years: Years | None = None
    normal: Years | None = None
    models: tuple[str, ...] = Field(min_length=1)
    field_models: dict[str, Any] = Field(exclude=True)
    scheme: Annotated[
        SchemeSettings, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)
    ] = SchemeSettings()
    search: Search | None = None
    targets: dict[str, Target] = Field(default={}, max_length=50)
    amounts: Annotated[tuple[float, ...], Listed] = Field(default=(), max_length=MAX_THRESHOLDS)
    percentiles: Annotated[tuple[Annotated[float, Field(ge=1, le=99)], ...], Listed] = Field(
        default=(), max_length=MAX_THRESHOLDS
    )
    composites: Annotated[tuple[Seasonal, ...], Listed] = Field(default=(), max_length=10)
    periods: tuple[Years, Years] | None = None
    lags: Annotated[tuple[Annotated[int, Field(ge=0, le=60)], ...], Listed] = ()
    modes: int = Field(default=3, ge=1, le=10)
    regimes: int = Field(default=3, ge=2, le=10)
    running_years: int = Field(default=20, ge=8)
    significance: float = Field(default=0.05, gt=0, lt=0.5)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        """List a single predictor, and build each model with the settings that stand under its name."""
        given, models = dict(given), {}
        if "predictor" in given:
            if "predictors" in given:
                raise ValueError("give predictor or predictors, not both")
            given["predictors"] = given.pop("predictor")
        if "predictors" in given:
            given["predictors"] = [own for each in _listed(given["predictors"]) for own in _by_variable(each)]
        for model in (as_model(each, "field") for each in _listed(given.get("models", DEFAULT_MODELS))):
            if (name := name_of(model)) in models:
                raise ValueError("a model is named twice")
            models[name] = model if name in cls.model_fields else configured(model, given.pop(name, {}))
        for name, unused in FIELD_MODELS.items():
            if configured(unused(), given.pop(name, {})) != unused():
                raise ValueError(f"{name} has settings, but is not among the models")
        return given | {"models": list(models), "field_models": models}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        models = list(self.field_models.values())
        if self.periods and self.periods[0] == self.periods[1]:
            raise ValueError("the two periods are the same")
        if self.predictand.years_earlier:
            raise ValueError("years_earlier belongs to a predictor")
        for spec in (self.predictand, *self.composites):
            if spec.forecast or spec.start is not None or spec.lead is not None:
                raise ValueError("forecast, start and lead belong to a predictor")
        if self.scheme.validation and not any(getattr(each, "uses_validation_years", 0) for each in models):
            raise ValueError("validation years stop the paper's network, which is not among the models")
        for name, choices in self.search.space.items() if self.search else ():
            for choice in choices:
                configured(models[0], {name: choice})
        return self

    def with_models(self, models: Mapping[str, FieldModel]) -> Self:
        """Return these settings for other models. A search is kept only if the first model is the same."""
        search = self.search if next(iter(models)) == self.models[0] else None
        return self.model_copy(
            update={"models": tuple(models), "field_models": dict(models), "search": search}
        )

    def as_json(self) -> dict[str, Any]:
        """Return every setting in the layout of a file, for the record."""
        of_models = to_jsonable_python(self.field_models, fallback=lambda value: type(value).__name__)
        return of_models | self.model_dump(mode="json")


def _by_variable(predictor: Any) -> list[Any]:
    """A predictor for each variable that is listed."""
    if not isinstance(predictor, Mapping) or not isinstance(predictor.get("variable"), list | tuple):
        return [predictor]
    name = predictor.get("name")
    return [
        {**predictor, "variable": each, "name": name and f"{name} {each}"} for each in predictor["variable"]
    ]


def configured(model: Any, choices: Any) -> FieldModel:
    """Return a copy of a model with other settings. Those of a dataclass are checked against its types."""
    name = name_of(model)
    if not isinstance(choices, Mapping):
        raise InputError(f"{name} needs its settings as keys with values.")
    if not (choices and dataclasses.is_dataclass(model)):
        return with_settings(model, choices)
    own = {field.name: getattr(model, field.name) for field in dataclasses.fields(model) if field.init}
    config = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)
    # Checked under its name, so that a message says whose setting is at fault.
    by_name: Any = GenericAlias(dict, (str, type(model)))
    return TypeAdapter(by_name, config=config).validate_python({name: own | dict(choices)})[name]


def is_among(years: np.ndarray, period: tuple[int, int] | None) -> np.ndarray:
    """Return a mask of the years from the period's first to its last, or of all if there is no period."""
    return (years >= period[0]) & (years <= period[1]) if period else np.ones(len(years), bool)


def validated(given: dict[str, Any], source: str | Path) -> TeleconnectionSettings:
    """Check the keys that were read from ``source``, and raise one `InputError` that names their faults."""
    try:
        return TeleconnectionSettings.model_validate(given)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            is_unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
            cause = (
                "no such setting" if is_unknown else fault["msg"].removeprefix("Value error, ").rstrip(".")
            )
            if not (fault["type"] == "too_short" and fault["input"]):  # which only repeats an item's fault
                faults.append(f"{'.'.join(map(str, fault['loc'])) or 'settings'}: {cause}")
        raise InputError(f"{source}: {'; '.join(faults[:5])}. See docs/teleconnections.md.") from None
