"""Where the skill for Niño 3.4 comes from on the sample, beside the same experiment with XRO.

Give a folder as the argument to keep the pages.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from peers import XRO_NAMES
from timing import cpu

import tradewind as tw

START = "2002-01"
MODES = {
    "heat content": ["wwv"],
    "Pacific meridional modes": ["npmm", "spmm"],
    "Indian Ocean": ["iob", "dmi", "siod"],
    "Atlantic": ["tna", "atl3", "sasd"],
    "all eight remote modes": ["npmm", "spmm", "iob", "dmi", "siod", "tna", "atl3", "sasd"],
}


def xro_losses(data):
    """The loss of correlation when XRO, refitted each January and with no noise, starts without a mode."""
    from XRO import XRO

    warnings.simplefilter("ignore")
    months = tw.timeline.months_of(data.time.values)
    inits = np.arange(tw.timeline.parse_month(START), months[-1] + 1)
    truth = tw.Task(("nino34",)).observed(tw.Inputs(data), inits)[:, 0]
    data = data.rename(XRO_NAMES).assign_coords(time=data.time.astype("datetime64[ns]"))
    model, paths = XRO(ncycle=12, ac_order=2), {mode: [] for mode in ("control", *MODES)}
    for year in np.unique(inits // 12):
        fitted = model.fit_matrix(data.isel(time=months < 12 * year), maskb=["IOD"], maskNT=["T2", "TH"])
        latest = data.isel(time=np.isin(months + 1, inits[inits // 12 == year]))
        for mode, runs in paths.items():
            names = [XRO_NAMES.get(name, name) for name in MODES.get(mode, [])]
            start = latest.assign({name: 0 * latest[name] for name in names})
            run = model.reforecast(fit_ds=fitted, init_ds=start, n_month=21, ncopy=1, noise_type="zero")
            runs.append(run["Nino34"].squeeze().transpose("lead", "init").values[1:])
    skill = {}
    for mode, runs in paths.items():
        seasons = tw.timeline.period_means(np.concatenate(runs, axis=1), 3, 1)
        pairs = [np.ma.masked_invalid(pair) for pair in zip(seasons, truth.T, strict=True)]
        skill[mode] = np.mean([np.ma.corrcoef(np.ma.mask_cols(pair))[0, 1] for pair in pairs])
    return skill["control"], {mode: skill["control"] - skill[mode] for mode in MODES}


def main():
    data = tw.read("sample")
    for model in ("oscillator", "reservoir"):
        out = Path(sys.argv[1], model) if len(sys.argv) > 1 else None
        seconds, found = cpu(partial(tw.skill_sources, model, data, start=START, modes=MODES, out=out), 1)
        found = found.sel(score="correlation", drop=True)
        print(f"{model}: correlation {found.control_skill.mean():.3f}, in {seconds:.1f} CPU seconds")
        print(found[["mean_loss", "mean_loss_low", "mean_loss_high"]].to_dataframe().round(3).to_string())
    seconds, (control, losses) = cpu(partial(xro_losses, data), 1)
    print(f"XRO, uninitialised: correlation {control:.3f}, in {seconds:.1f} CPU seconds")
    for mode, loss in losses.items():
        print(f"  {mode}: {loss:+.3f}")


if __name__ == "__main__":
    main()
