"""Forecasts with a model that was trained and saved before."""

from pathlib import Path

import xarray as xr

from tradewind import indices, timeline
from tradewind.data import cf, destinations, sources
from tradewind.data.history import Data, as_inputs
from tradewind.data.provenance import provenance
from tradewind.data.text_files import write_csv
from tradewind.errors import InputError
from tradewind.models import saving
from tradewind.report import wording
from tradewind.runtime import atomic
from tradewind.runtime.checksums import checksum
from tradewind.workflows.hindcast import labelled


def predict(
    model: str | Path, data: Data, *, year: int | None = None, out: str | Path | None = None
) -> xr.Dataset:
    """A new forecast from a file of `save_model`, ``tradewind fit`` or `teleconnect`.

    A model of indices forecasts from where its target ends, and gives ``forecast`` and ``members``. A
    teleconnection takes one source for each predictor, forecasts a ``year`` (by default the latest possible),
    and gives the ``anomaly``, ``total``, ``spread`` and tercile ``probability``.

    ``out`` is netCDF or CSV; or for a teleconnection, CPT text, which holds the probabilities.
    """
    destinations.check_file(out, [model, *sources.flat([data])])
    try:
        fitted = saving.load_model(model)
    except saving.OtherKindError:
        from tradewind.workflows.teleconnect import predict_field

        return predict_field(model, sources.flat([data]), year, out)
    if year is not None:
        raise InputError("A model of indices forecasts from where the data end. Leave out --year.")
    if out is not None and Path(out).suffix.lower() not in (".nc", ".csv"):
        raise InputError(f"{out} must end in .nc or .csv. That says how to write a forecast of indices.")
    task, trained = fitted.task, fitted.trained_before
    inputs, notes = as_inputs(data, before=trained, with_maps=True)
    if absent := [name for name in task.targets if name not in inputs.indices]:
        raise InputError(f"The model forecasts {', '.join(absent)}, which these data lack.")
    init = int(inputs.months_known(task.targets[0])[-1]) + 1
    history = inputs.before(init)
    result = labelled({Path(model).stem: fitted.predict(history)}, inputs, task.targets)
    for series in fitted.inputs:
        if late := init - 1 - int(history.months_known(series.name)[-1]):
            notes.append(wording.late_note(indices.title_of(series.name), late, init))
    if trained and init < trained - 1:
        notes.append(
            f"The model was trained through {timeline.in_words(trained - 1)}, "
            "so it has seen what it forecasts."
        )
    result.attrs |= provenance({"model": checksum(model)}, inputs)
    result.attrs |= {
        "notes": "\n".join(notes + result.attrs["notes"].splitlines()),
        "season": f"the periods from {timeline.in_words(init)}",
        "base_before": timeline.iso(trained or init),
    }
    if out is not None:
        with atomic.replacing(Path(out)) as path:
            if Path(out).suffix.lower() == ".nc":
                cf.write_netcdf(result, path)
            else:
                ranges = {
                    f"quantile_{level}": result["members"].quantile(level, "member").drop_vars("quantile")
                    for level in (0.1, 0.5, 0.9)
                }
                write_csv(result[["forecast"]].assign(ranges).to_dataframe().reset_index(), path, "%.5g")
    return result
