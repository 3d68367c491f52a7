"""Experiments that catch a model which looks ahead or cannot repeat itself."""

import numpy as np
import xarray as xr

from tradewind import timeline
from tradewind.errors import ContractError
from tradewind.evaluate import hindcast, invoke
from tradewind.evaluate.splits import Causal
from tradewind.forecast import Forecast, Model, Task, name_of
from tradewind.inputs import Inputs


def check(model: Model, data: Inputs, task: Task) -> list[str]:
    """Raise `ContractError`, or return what was shown."""
    january = 12 * (data.months_known(task.targets[0])[-1] // 12 - 1)
    inits = np.arange(january, january + 12)

    def forecasts(record: Inputs) -> Forecast:
        return hindcast.run(model, record, task, inits, Causal())

    original = forecasts(data)
    if not invoke.agree(original, forecasts(data)):
        raise ContractError(f"{name_of(model)} gives two results for one seed. Draw from task.seed alone.")
    for count in (1, 6, 11):
        changed = forecasts(_with_another_future(data, inits[count - 1]))
        members = None if changed.members is None else changed.members[:count]
        if not invoke.agree(Forecast(task, inits[:count], changed.mean[:count], members), original):
            raise ContractError(
                f"{name_of(model)} looks ahead: a forecast up to {timeline.iso(inits[count - 1])} changed "
                "when only later data did."
            )
    return ["same seed, same result", "no look-ahead"]


def _with_another_future(data: Inputs, init: int) -> Inputs:
    """Scrambles every value not known at ``init``, seasons that straddle it included."""
    noise = np.random.default_rng(0)
    arrays = {}
    for name, array in data.items():
        last_month = timeline.months_of(array["time"].values) + timeline.months_after_stamp(data.window(name))
        scrambled = array + 3 * float(array.std()) * noise.standard_normal(array.shape)
        arrays[name] = array.where(xr.DataArray(last_month < init, dims="time"), scrambled)
    return Inputs(arrays)
