"""The peers, called as their own documentation shows."""

import warnings

import numpy as np
import xarray as xr

import tradewind as tw

XRO_NAMES = {"nino34": "Nino34", "wwv": "WWV", "dmi": "IOD"}


def xro_hindcast(data, start="2002-01", members=100):
    """XRO refitted each January, as a Tradewind hindcast. With one member it runs without noise."""
    from XRO import XRO

    warnings.simplefilter("ignore")  # it prints thousands, which would also count toward its time
    data = data.rename({ours: theirs for ours, theirs in XRO_NAMES.items() if ours in data})
    data = data.assign_coords(time=data.time.astype("datetime64[ns]"))
    months = tw.timeline.months_of(data.time.values)
    inits = np.arange(tw.timeline.parse_month(start), months[-1] + 1)
    model, paths = XRO(ncycle=12, ac_order=2), []
    for year in np.unique(inits // 12):
        fitted = model.fit_matrix(
            data.isel(time=months < 12 * year), maskb=["IOD"] if "IOD" in data else [], maskNT=["T2", "TH"]
        )
        latest = data.isel(time=np.isin(months + 1, inits[inits // 12 == year]))
        noise = {"noise_type": "red", "seed": int(year)} if members > 1 else {"noise_type": "zero"}
        run = model.reforecast(fit_ds=fitted, init_ds=latest, n_month=21, ncopy=members, **noise)["Nino34"]
        run = run if "member" in run.dims else run.expand_dims("member")
        paths.append(run.transpose("lead", "init", "member").values[1:])
    seasons = tw.timeline.period_means(np.concatenate(paths, axis=1), 3, 1).swapaxes(0, 1)
    forecast = tw.Task(("nino34",)).forecast(inits, members=seasons[:, None])
    return (
        xr.concat([forecast.to_dataset()], "model").assign_coords(model=["xro"]).assign_attrs(scheme="causal")
    )
