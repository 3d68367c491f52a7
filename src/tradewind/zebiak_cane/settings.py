"""The model's physical parameters, each declared once with its units."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple, get_type_hints

from tradewind.errors import InputError


class Settings(NamedTuple):
    """The model's physical parameters. The defaults are those of Zebiak and Cane (1987).

    Give any of them to `tradewind.simulate` as a keyword, or to an `Ensemble` in a mapping.

    Attributes
    ----------
    drag
        A factor on the drag coefficient, which sets how strongly the wind drives the ocean.
    heating
        The atmospheric heating by each kelvin of SST anomaly (α), non-dimensional.
    convergence
        The heating by moisture convergence (β), non-dimensional.
    mean_upwelling, anomalous_upwelling
        The efficiencies of mean and anomalous upwelling in changing SST (γ₁ and γ₂).
    warm_subsurface, cold_subsurface
        The scales of subsurface warming under a deep thermocline and of cooling under a shallow one, in K.
    sst_damping
        The decay time of SST anomalies, in days.
    sst_cap
        The highest total SST, in °C.
    ocean_damping
        The decay time of ocean waves, in months.
    equivalent_depth
        The depth that sets the speed of ocean waves, in m.
    atmosphere_damping
        The friction and cooling of the atmosphere (ε), non-dimensional.
    kick
        The westerly stress of the first 14 steps of a run without noise, in dyn/cm².
    noise_factor
        A factor on the wind noise, in a run that has it.
    """

    drag: Annotated[Any, "1", "Factor on the drag coefficient, which couples wind to ocean"] = 1.0
    heating: Annotated[Any, "1", "Atmospheric heating by each kelvin of SST anomaly (α)"] = 1.6
    convergence: Annotated[Any, "1", "Heating by moisture convergence (β)"] = 0.75
    mean_upwelling: Annotated[Any, "1", "Efficiency of mean upwelling in changing SST (γ₁)"] = 0.75
    anomalous_upwelling: Annotated[Any, "1", "Efficiency of anomalous upwelling (γ₂)"] = 0.75
    warm_subsurface: Annotated[Any, "K", "Scale of subsurface warming under a deep thermocline"] = 28.0
    cold_subsurface: Annotated[Any, "K", "Scale of subsurface cooling under a shallow thermocline"] = 40.0
    sst_damping: Annotated[Any, "days", "Decay time of SST anomalies"] = 125.0
    sst_cap: Annotated[Any, "degC", "Highest total SST"] = 30.0
    ocean_damping: Annotated[Any, "months", "Decay time of ocean waves"] = 30.0
    equivalent_depth: Annotated[Any, "m", "Sets the speed of ocean waves"] = 0.86
    atmosphere_damping: Annotated[Any, "1", "Friction and cooling of the atmosphere (ε)"] = 0.3
    kick: Annotated[Any, "dyn cm-2", "Westerly stress of the first 14 steps, in a run without noise"] = 0.25
    noise_factor: Annotated[Any, "1", "Factor on the wind noise, in a run with it"] = 1.0


_RANGES = {
    "kick": (-10, 10),
    "equivalent_depth": (0.1, 10),
    "atmosphere_damping": (0.01, 10),
    "sst_damping": (10, 1e9),
    "ocean_damping": (0.1, 1e9),
}


def describe_settings() -> dict[str, tuple[str, str]]:
    """Describe the model's settings.

    Returns
    -------
    dict
        The units and the meaning of each setting, by name.

    Examples
    --------
    >>> describe_settings()["ocean_damping"]
    ('months', 'Decay time of ocean waves')
    """
    return {name: hint.__metadata__ for name, hint in get_type_hints(Settings, include_extras=True).items()}


def check_names(names: Iterable[str]) -> None:
    """Refuse any name that is not a setting."""
    for name in names:
        if name not in Settings._fields:
            raise InputError(f"{name!r} is not a setting. Choose from {', '.join(Settings._fields)}.")


def checked(values: Mapping[str, float]) -> Settings:
    """Settings with those values, each of which must lie in its range."""
    check_names(values)
    for name, value in values.items():
        low, high = _RANGES.get(name, (0, 1000))
        if not (math.isfinite(value) and low <= value <= high):
            raise InputError(f"{name} is {value:g}, but must be from {low:g} to {high:g}.")
    return Settings(**values)
