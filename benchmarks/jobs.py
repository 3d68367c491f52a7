"""Every command, with the Python call that does the same and a peer's where one installs.

Each runs in a folder that holds the files of `inputs.MAKERS`. ``{first}`` is the year in which the later
half of the indices begins, and ``{scale}`` is 1 or 10.
"""

from typing import NamedTuple


class Job(NamedTuple):
    sizes: tuple[str, ...]
    command: str
    python: str
    peer: tuple[str, str] | None = None


YEARS, CELLS = ("46 years", "460 years"), ("5° SST", "1.6° SST")
XRO = "XRO", "peers.xro_hindcast(tw.read('indices.csv'), '{first}-01')"
JOBS = [
    Job(YEARS, "outlook --data indices.csv --out out", "tw.outlook('indices.csv', out='out')"),
    Job(CELLS, "outlook --data sst.nc --out out", "tw.outlook('sst.nc', out='out')"),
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
        YEARS,
        "fit --model blend --data indices.csv --out out.npz",
        "tw.fit('blend', 'indices.csv', out='out.npz')",
    ),
    Job(
        YEARS,
        "fit --model hybrid --data indices.csv --out out.npz",
        "tw.fit('hybrid', 'indices.csv', out='out.npz')",
    ),
    Job(
        CELLS,
        "fit --model mtl-net --data sst.nc --target dmi --out out.npz",
        "tw.fit('mtl-net', 'sst.nc', 'dmi', out='out.npz')",
    ),
    Job(
        YEARS,
        "predict model.npz --data indices.csv --out out.nc",
        "tw.predict('model.npz', 'indices.csv', out='out.nc')",
    ),
    Job(
        CELLS[:1],
        "interpret --data sst.nc --start 2005-01",
        "tw.interpret('mtl-net', 'sst.nc', start='2005-01', out='out')",
    ),
    Job(
        ("1,000 years", "10,000 years"),
        "simulate --years {scale}000 --out out.nc",
        "tw.simulate({scale}000, out='out.nc', decode_times=False).close()",
    ),
    Job(
        ("32 centuries", "320 centuries"),
        "simulate --noise --members {members} --years 100 --out out.nc",
        "tw.simulate(100, noise=True, members={members}, out='out.nc').close()",
    ),
    Job(
        CELLS,
        "noise --stress stress.nc --sst sst.nc --out out.nc",
        "tw.fit_noise('stress.nc', 'sst.nc', out='out.nc')",
    ),
    Job(("three leads",), "cnop", "tw.cnop(out='out')"),
    Job(("three leads",), "cnop --full-field", "tw.cnop(field_size=0.5, out='out')"),
    Job(CELLS, "teleconnect settings.yaml", "tw.teleconnect('settings.yaml', out='out')"),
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
    Job(
        ("quick",),
        "study reservoir --quick --data . --out out",
        "tw.study('reservoir', tempfile.mkdtemp(dir='.'), quick=True)",
    ),
]
