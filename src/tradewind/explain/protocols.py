"""What a model must offer to be perturbed by `cnop`, or explained by `skill_sources` or `interpret`."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from tradewind.forecast import Forecast
from tradewind.inputs import Inputs
from tradewind.models.neural.architecture import Design
from tradewind.models.preprocessing.fields import FieldPreprocessor
from tradewind.models.preprocessing.indices import IndexPreprocessor
from tradewind.timeline import Floats, Months


@runtime_checkable
class Perturbable(Protocol):
    """A deterministic model at one start. Any object with these three members can be given to `cnop`."""

    @property
    def variables(self) -> Sequence[str]:
        """The names of the variables that can be perturbed."""

    @property
    def weights(self) -> Sequence[float]:
        """The perturbation of each variable, in its own units, that counts as a size of one."""

    def run(self, perturbations: Floats, months: int, /) -> Floats:
        """The target's monthly means as ``(run, month)``, for perturbations as ``(run, variable)``."""


@runtime_checkable
class Labelled(Protocol):
    """Optional for a `Perturbable`: the labels for its result and its page.

    Attributes
    ----------
    target
        The name of the series that ``run`` returns.
    units
        The units of each variable.
    """

    target: str
    units: Sequence[str]


@runtime_checkable
class Expensive(Protocol):
    """Optional for a `Perturbable`: roughly how long one run takes.

    COBYLA's starts run in several processes only if that says that they would save time.
    """

    seconds_per_run: float


@runtime_checkable
class Emulable(Protocol):
    """Optional for a `Perturbable` whose runs take as long together as one after another.

    If ``is_run_singly`` is true, the batched search saves runs by fitting a quadratic to the response.
    """

    is_run_singly: bool


@runtime_checkable
class FieldPerturbable(Perturbable, Protocol):
    """Optional for a `Perturbable`: SST and thermocline depth can be perturbed in every grid cell.

    Such perturbations are ``(SST or depth, lon, lat, run)``, in K and m.

    Attributes
    ----------
    state
        Arrays that identify the start, by which an interrupted search finds its checkpoints.
    coords
        The grid's ``lon`` and ``lat``.
    box_shapes
        The cells that each of the ``variables`` perturbs, as ``(SST or depth, lon, lat, variable)``.
    """

    state: Any
    coords: Mapping[str, Any]
    box_shapes: Floats

    def run_fields(self, fields: Floats, months: int) -> Floats:
        """The target's monthly means as ``(run, month)``."""

    def gradient(self, fields: Floats, reference: Floats) -> Floats:
        """The gradient of each run's squared distance from the ``reference`` path, shaped like ``fields``."""


@runtime_checkable
class Uncouplable(Protocol):
    """A fitted model that steps its series forward together, so that `skill_sources` can take some out."""

    @property
    def preprocessor(self) -> IndexPreprocessor:
        """What turns the history into the model's columns of anomalies."""

    def predict_many(self, history: Inputs, inits: Months) -> Forecast:
        """As `FittedHooks.predict_many`."""

    def holding_still(self, columns: Sequence[int]) -> "Uncouplable":
        """The same model, except that it forecasts no anomaly and adds no noise in those columns."""


@runtime_checkable
class Interpretable(Protocol):
    """A fitted ensemble of networks that take maps.

    A model whose ``fit`` returns one says so with ``is_interpretable = True``, so that `interpret` can refuse
    other models before it trains them.

    Attributes
    ----------
    preprocessor
        What turns the history into the networks' maps.
    design
        The networks' architecture.
    season
        The first calendar month (0–11) of the only season that is forecast; None if all are.
    """

    preprocessor: FieldPreprocessor
    design: Design
    season: int | None

    def networks(self, lead: int) -> list[Any]:
        """The members that forecast this lead."""
