"""Every command, with the Python call that does the same and a peer's where one installs.

Each runs in a folder that holds the files of `inputs.MAKERS`. ``{scale}`` is 1 or 10. ``{first}`` is the year
in which the later half of the indices begins, and ``{recent}`` is 2 or 20 years before their end. ``{last}``
is the last of 3 or 30 years of a simulation, and ``run`` counts the runs.
"""

import re
from typing import NamedTuple


class Job(NamedTuple):
    """A job at the usual size, and at ten times that if it has a second of the ``sizes``.

    A ``detail`` follows its name. Its memory is shown beside the size of any ``result`` in the folder
    ``out``. With ``workers`` it runs on a Dask cluster, and with no command it is timed in Python alone.
    """

    sizes: tuple[str, ...]
    command: str
    python: str
    peer: tuple[str, str] | None = None
    detail: str = ""
    result: str = ""
    workers: int = 0

    @property
    def name(self):
        """The command without its files, and with only those options that say what kind of job it is."""
        with_value = r"--(?:model|members(?= \d)|data(?= sample)) \S+"
        kinds = rf"{with_value}|--(?:guidance|rain|winds|restart|noise|full-field)"
        words = re.findall(rf"^[a-z-]+(?: [a-z]+(?= |$)| forecasts.csv)?|{kinds}", self.command)
        name = f"`{' '.join(words) or re.search('tw[.][a-z_]+', self.python).group()}`"
        return f"{name}, {self.detail}" if self.detail else name


YEARS, CELLS = ("46 years", "460 years"), ("5° SST", "1.6° SST")
MODELS, RAIN, GAUGES = (
    ("4 models", "40 models"),
    ("5,000 cells", "50,000 cells"),
    ("200 gauges", "2,000 gauges"),
)
XRO = "XRO", "peers.xro_hindcast(tw.read('indices.csv'), '{first}-01')"
JOBS = [
    Job(("46 years",), "outlook --data sample --out out", "tw.outlook('sample', out='out')"),
    Job(YEARS, "outlook --data indices.csv --out out", "tw.outlook('indices.csv', out='out')"),
    Job(CELLS[:1], "outlook --data sst.nc --out out", "tw.outlook('sst.nc', out='out')"),
    Job(
        MODELS,
        "outlook --data usual.csv --guidance centres --out out",
        "tw.outlook('usual.csv', guidance='centres', out='out')",
    ),
    Job(
        RAIN,
        "outlook --data usual.csv --rain rainfall.nc --out out",
        "tw.outlook('usual.csv', rain='rainfall.nc', out='out')",
    ),
    Job(
        YEARS,
        "annual --data indices.csv --links links.csv --out out",
        "tw.annual('indices.csv', links='links.csv', out='out')",
    ),
    Job(
        YEARS,
        "hindcast --model oscillator --data indices.csv --start {first}-01",
        "tw.hindcast('oscillator', 'indices.csv', start='{first}-01')",
        XRO,
    ),
    Job(
        YEARS,
        "hindcast --model blend --data indices.csv --start {first}-01",
        "tw.hindcast('blend', 'indices.csv', start='{first}-01')",
        XRO,
    ),
    # A new seed in each run, so that no worker can reuse an earlier one's folds.
    *(
        Job(
            YEARS[:1],
            "hindcast --model blend --data indices.csv --start {first}-01 --seed {run}",
            "tw.hindcast('blend', 'indices.csv', start='{first}-01', seed=run)",
            detail=detail,
            workers=workers,
        )
        for workers, detail in ((1, "on a cluster of one worker"), (2, "on a cluster of two workers"))
    ),
    Job(
        MODELS,
        "hindcast --model blend --data usual.csv --guidance centres --start 2002-01",
        "tw.hindcast('blend', 'usual.csv', guidance='centres', start='2002-01')",
    ),
    Job(
        ("two series",),
        "hindcast --members 10000 --model linear --data two.csv --start 2002-01 --out out",
        "tw.hindcast('linear', 'two.csv', start='2002-01', members=10000)",
        result="hindcast.nc",
    ),
    Job(
        ("two targets",),
        "",
        "past = tw.hindcast('linear', 'two.csv', ['nino34', 'wwv'], start='2002-01', members=10000); "
        "tw.write_scorecard(past, 'two.csv', 'out', keep_hindcast=True)",
        detail="with 10,000 members and the page",
        result="hindcast.nc",
    ),
    Job(
        ("24 starts", "240 starts"),
        "hindcast --model zebiak-cane --data pacific.nc --start {recent}-01",
        "tw.hindcast('zebiak-cane', 'pacific.nc', start='{recent}-01')",
    ),
    Job(
        ("24 starts", "240 starts"),
        "skill-sources --data usual.csv --start {recent}-01",
        "tw.skill_sources('oscillator', 'usual.csv', start='{recent}-01', out='out')",
    ),
    Job(
        YEARS,
        "verify hindcast.nc --data indices.csv",
        "tw.verify('hindcast.nc', 'indices.csv')",
        ("climpred, with no intervals", "peers.climpred_scores('hindcast.nc', 'indices.csv')"),
    ),
    Job(
        YEARS,
        "verify forecasts.csv hindcast.nc --data indices.csv",
        "tw.leaderboard(['hindcast.nc', 'forecasts.csv'], 'indices.csv', out='out')",
    ),
    Job(
        YEARS[:1],
        "fit --model blend --data indices.csv --out out.npz",
        "tw.fit('blend', 'indices.csv', out='out.npz')",
    ),
    Job(
        YEARS[:1],
        "fit --model hybrid --data indices.csv --out out.npz",
        "tw.fit('hybrid', 'indices.csv', out='out.npz')",
    ),
    Job(
        CELLS[:1],
        "fit --model mtl-net --data sst.nc --target dmi --out out.npz",
        "tw.fit('mtl-net', 'sst.nc', 'dmi', out='out.npz')",
    ),
    Job(
        YEARS[:1],
        "predict model.npz --data indices.csv --out out.nc",
        "tw.predict('model.npz', 'indices.csv', out='out.nc')",
    ),
    Job(
        CELLS[:1],
        "interpret --data sst.nc --start 2005-01",
        "tw.interpret('mtl-net', 'sst.nc', start='2005-01', out='out')",
    ),
    Job(
        ("1,000 years",),
        "simulate --years {scale}000 --out out.nc",
        "tw.simulate({scale}000, out='out.nc', decode_times=False).close()",
    ),
    Job(
        ("32 centuries",),
        "simulate --noise --members {members} --years 100 --out out.nc",
        "tw.simulate(100, noise=True, members={members}, out='out.nc').close()",
    ),
    Job(
        CELLS,
        "simulate --winds stress.nc --out out.nc",
        "tw.simulate(winds='stress.nc', out='out.nc').close()",
    ),
    Job(
        ("32 branches", "320 branches"),
        "simulate --restart control.nc --members {members} --years 10 --out out.nc",
        "tw.simulate(10, restart='control.nc', members={members}, out='out.nc').close()",
    ),
    Job(
        CELLS,
        "noise --stress stress.nc --sst sst.nc --out out.nc",
        "tw.fit_noise('stress.nc', 'sst.nc', out='out.nc')",
    ),
    Job(("three leads",), "cnop", "tw.cnop(out='out')"),
    Job(("three leads",), "cnop --full-field", "tw.cnop(field_size=0.5, out='out')"),
    Job(
        ("3 starts", "30 starts"),
        "cnop --start 0021-04 --end 00{last}-04 --every 12",
        "tw.cnop(start='0021-04', end='00{last}-04', every=12, out='out')",
        detail="from many starts",
    ),
    Job(
        ("4 starts", "40 starts"),
        "cnop --model blend --data usual.csv --start {recent}-01 --end 2024-12 --every 6",
        "tw.cnop('blend', 'usual.csv', start='{recent}-01', end='2024-12', every=6, out='out')",
    ),
    Job(CELLS, "teleconnect settings.yaml", "tw.teleconnect('settings.yaml', out='out')"),
    Job(
        RAIN,
        "teleconnect rain.yaml",
        "tw.teleconnect('rain.yaml', out='out')",
        detail="rain from three dynamical models",
    ),
    Job(
        GAUGES,
        "teleconnect gauges.yaml",
        "tw.teleconnect('gauges.yaml', out='out')",
        detail="gauges from two indices",
    ),
    Job(
        RAIN,
        "predict rain.npz --data a.nc --data b.nc --data c.nc --amount 200,400 --out out.nc",
        "tw.predict('rain.npz', ['a.nc', 'b.nc', 'c.nc'], amount=[200, 400], out='out.nc')",
        detail="rain from three dynamical models",
    ),
    Job(
        RAIN,
        "verify terciles.nc --data rainfall.nc",
        "tw.verify('terciles.nc', 'rainfall.nc')",
        detail="terciles of rain",
    ),
    Job(
        ("15 years", "150 years"),
        "precursors links --data air.nc --out out.nc",
        "tw.precursors.links('air.nc', out='out.nc')",
    ),
    Job(
        ("15 years", "150 years"),
        "precursors entropy --own-nodes --box=-8,8,185,245 --data air.nc --out out.nc",
        "tw.precursors.entropy('air.nc', own_nodes=True, box=(-8, 8, 185, 245), out='out.nc')",
    ),
    Job(
        ("35 years", "350 years"),
        "precursors percolation --data sea.nc --out out.nc",
        "tw.precursors.percolation('sea.nc', out='out.nc')",
        ("pyunicorn, c2 alone", "peers.pyunicorn_c2(xr.load_dataarray('sea.nc').values.reshape(-1, 864))"),
    ),
    Job(("0.6 MB", "6 MB"), "data show daily.csv", "tw.data.summary(tw.read('daily.csv'))"),
    Job(
        CELLS,
        "data convert sst.nc out.tsv --years 2015-2024",
        "tw.data.convert('sst.nc', 'out.tsv', years='2015-2024')",
    ),
    Job(
        ("1 GB", "10 GB"),
        "data indices fine.nc",
        "tw.data.indices('fine.nc')",
        ("xarray with Dask", "peers.xarray_indices('fine.nc')"),
    ),
    Job(CELLS, "data maps sst.nc --out out.nc", "tw.data.maps('sst.nc', out='out.nc')"),
    Job(("the catalogue",), "data list", "tw.data.listing()"),
]
