"""The settings of a teleconnection, as a validated YAML file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tradewind import timeline
from tradewind.errors import InputError
from tradewind.prepare import Box
from tradewind.prepare.series import parse_years, season_months

Years = Annotated[tuple[int, int], BeforeValidator(parse_years)]
Region = Annotated[Box, BeforeValidator(Box.of)]
Listed = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
Month = Annotated[str, BeforeValidator(lambda text: timeline.iso(timeline.parse_month(str(text))))]
Count = Annotated[int, Field(ge=1, le=10_000)]
Activation = Literal["linear", "elu", "relu", "selu", "gelu", "swish", "sigmoid", "softplus", "tanh"]
ModelName = Literal["network", "paper", "ridge", "pcr", "cca"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Seasonal(_Strict):
    """One field, cut down to one map a year."""

    data: str = ""
    variable: str | None = None
    name: str | None = None
    season: Annotated[tuple[int, ...], BeforeValidator(season_months)]
    box: Region | None = None
    grid: float | None = Field(default=None, ge=0.05)
    combine: Literal["mean", "sum"] = "mean"
    divide_by: float = Field(default=1, gt=0)
    units: str | None = None
    detrend: Literal["linear", "moving", "none"] = "linear"
    window: int = Field(default=30, ge=2)
    skip: Annotated[tuple[Month, ...], Listed] = ()
    years_earlier: int = Field(default=0, ge=0, le=50)

    @model_validator(mode="after")
    def _nothing_is_idle(self) -> Self:
        if self.window != Seasonal.model_fields["window"].default and self.detrend != "moving":
            raise ValueError("a window belongs to detrend: moving")
        return self

    @property
    def season_name(self) -> str:
        return timeline.season_name(self.season[0] - 1, len(self.season))


class Training(_Strict):
    learning_rate: float = Field(gt=0, le=1)
    epochs: Count
    patience: Count
    loss: Literal["mse", "mae", "huber", "log_cosh"] = "mse"


class Network(Training):
    """The default: a small network in the span of the samples, which corrects a ridge forecast."""

    learning_rate: float = Field(default=0.03, gt=0, le=1)
    epochs: Count = 300
    patience: Count = 100
    modes: int = Field(default=8, ge=1, le=500)
    width: Count = 32
    members: int = Field(default=5, ge=2, le=20)


class Paper(Training):
    """The network of Galván Fraile et al."""

    learning_rate: float = Field(default=1e-4, gt=0, le=1)
    epochs: Count = 2500
    patience: Count = 75
    batch: int = Field(default=32, ge=2)
    layers: tuple[Count, ...] = Field(default=(1024, 1024, 256, 64, 256), min_length=1, max_length=20)
    activations: Activation | tuple[Activation, ...] = "elu"
    convolutions: int = Field(default=0, ge=0, le=5)
    batch_norm: bool = True
    he_normal: bool = True
    dropout: float = Field(default=0.1, ge=0, lt=1)
    l1: float = Field(default=0, ge=0)
    l2: float = Field(default=0.01, ge=0)
    input_skip: bool = False
    layer_skips: bool = False

    @model_validator(mode="after")
    def _one_activation_a_layer(self) -> Self:
        if not isinstance(self.activations, str) and len(self.activations) != len(self.layers):
            raise ValueError("give one activation, or one for each layer")
        return self


class Scheme(_Strict):
    name: Literal["leave-one-out", "blocked", "causal", "hold-out"] = "leave-one-out"
    gap: int = Field(default=2, ge=0)
    blocks: int = Field(default=5, ge=2)
    train: Years | None = None
    validation: Years | None = None
    test: Years | None = None

    @model_validator(mode="after")
    def _nothing_is_idle(self) -> Self:
        if self.name == "hold-out" and not self.test:
            raise ValueError("hold-out needs its test years")
        if self.blocks != Scheme.model_fields["blocks"].default and self.name != "blocked":
            raise ValueError("blocks belong to the blocked scheme")
        return self


class Search(_Strict):
    """Choices for the first model's settings, tried inside every fold."""

    trials: int = Field(default=10, ge=1, le=1000)
    space: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)


class Settings(_Strict):
    title: str = ""
    predictors: tuple[Seasonal, ...] = Field(min_length=1, max_length=10)
    predictand: Seasonal
    years: Years | None = None
    normal: Years | None = None
    models: Annotated[tuple[ModelName, ...], Listed] = Field(
        default=("network", "ridge", "pcr", "cca"), min_length=1
    )
    network: Network = Network()
    paper: Paper = Paper()
    scheme: Annotated[
        Scheme, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)
    ] = Scheme()
    search: Search | None = None
    targets: dict[str, Region] = Field(default={}, max_length=20)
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
    def _one_predictor(cls, given: Any) -> Any:
        if "predictor" in given and "predictors" in given:
            raise ValueError("give predictor or predictors, not both")
        if "predictor" in given:
            return {key: value for key, value in given.items() if key != "predictor"} | {
                "predictors": [given["predictor"]]
            }
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.models)) < len(self.models):
            raise ValueError("a model is named twice")
        if self.periods and self.periods[0] == self.periods[1]:
            raise ValueError("the two periods are the same")
        if self.predictand.years_earlier:
            raise ValueError("years_earlier belongs to a predictor")
        for name in ("network", "paper"):
            if name not in self.models and getattr(self, name) != type(getattr(self, name))():
                raise ValueError(f"{name} has settings, but is not among the models")
        if self.scheme.validation and "paper" not in self.models:
            raise ValueError("validation years stop the paper's network, which is not among the models")
        if self.search:
            if self.models[0] not in ("network", "paper"):
                raise ValueError("a search needs network or paper as the first model")
            for name, choices in self.search.space.items():
                for choice in choices:
                    self.with_choices({name: choice})
        return self

    def with_choices(self, choices: dict[str, Any]) -> Self:
        """With other settings of the first model."""
        own = getattr(self, self.models[0])
        return self.model_copy(update={self.models[0]: type(own)(**own.model_dump() | choices)})


def validated(given: dict[str, Any], source: str | Path) -> Settings:
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'settings'}: "
            + (
                "no such setting"
                if fault["type"] == "extra_forbidden"
                else fault["msg"].removeprefix("Value error, ").rstrip(".")
            )
            for fault in error.errors()
            if not (fault["type"] == "too_short" and fault["input"])
        ]
        raise InputError(f"{source}: {'; '.join(faults[:5])}. See docs/teleconnections.md.") from None
