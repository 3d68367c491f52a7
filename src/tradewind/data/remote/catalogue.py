"""The providers' live files."""

from dataclasses import dataclass, replace
from typing import Any

from tradewind import timeline
from tradewind.errors import InputError

CPC = "https://www.cpc.ncep.noaa.gov/data/indices"
CPC_OCEAN = "https://www.cpc.ncep.noaa.gov/products/analysis_monitoring/ocean/index"
PSL = "https://psl.noaa.gov/data/correlation"
PSL_MONTHLY = "https://psl.noaa.gov/data/timeseries/month/data"
PMEL = "https://www.pmel.noaa.gov/tao/wwv/data"
PSL_FIELDS = "https://downloads.psl.noaa.gov/Datasets"
PSL_THREDDS = "https://psl.noaa.gov/thredds/fileServer/Datasets"  # the same fields again
HADLEY = "https://www.metoffice.gov.uk/hadobs/hadisst/data"
CDS = "https://cds.climate.copernicus.eu/api"
CRU = "https://crudata.uea.ac.uk/cru/data/hrg/cru_ts_4.10/cruts.2604091129.v4.10"
JMA = "https://ds.data.jma.go.jp/tcc/tcc/products/elnino/index/sstindex/base_period_9120"
CHC = "https://data.chc.ucsb.edu/products/CHIRPS/v3.0/monthly/global/netcdf/by_year"
CPC_NMME = "https://ftp.cpc.ncep.noaa.gov"

_PROVIDERS = {
    CHC: ("chc", "Climate Hazards Center, University of California, Santa Barbara"),
    CPC_NMME: ("cpc", "NOAA Climate Prediction Center"),
    CPC: ("cpc", "NOAA Climate Prediction Center"),
    CPC_OCEAN: ("cpc", "NOAA Climate Prediction Center"),
    PSL: ("psl", "NOAA Physical Sciences Laboratory"),
    PSL_MONTHLY: ("psl", "NOAA Physical Sciences Laboratory; HadISST, Met Office Hadley Centre"),
    PMEL: ("pmel", "GTMBA Project Office, NOAA/PMEL"),
    PSL_FIELDS: ("psl", "NOAA Physical Sciences Laboratory"),
    HADLEY: ("hadley", "Met Office Hadley Centre; Crown copyright"),
    CDS: ("cds", "the Copernicus Climate Change Service"),
    CRU: ("cru", "Climatic Research Unit, University of East Anglia"),
    JMA: ("jma", "Japan Meteorological Agency"),
}


@dataclass(frozen=True)
class Source:
    """An entry of the catalogue: a file that a provider keeps up to date.

    Attributes
    ----------
    name : str
        The name by which `read` and the commands know it.
    server, file : str
        Its address. ``file`` holds ``{year}`` if there is one for each year.
    gives : str
        The index or field that a download must hold.
    description : str
        What it is, as ``tradewind data list`` shows it.
    default : bool
        Whether a live outlook reads it.
    base_period : str
        That of its anomalies, where the file does not say.
    is_field, is_daily : bool
        Whether it is gridded, and whether it is daily and not monthly.
    first_year, last_year : int
        The span of a source with a file for each year. ``last_year`` is 0 unless it has ended.
    year : int
        The year of one such file.
    maker : str
        Who made the data, if that is not the provider.
    name_given : str
        The name to give the series, if the file gives none.
    standby : bool
        Whether a live outlook uses it only for what the other default sources lack.
    """

    name: str
    server: str
    file: str
    gives: str
    description: str
    default: bool = False
    base_period: str = ""
    is_field: bool = False
    first_year: int = 0
    last_year: int = 0
    year: int = 0
    is_daily: bool = False
    maker: str = ""
    name_given: str = ""
    standby: bool = False

    def yearly_files(self) -> dict[int, "Source"]:
        """A source for each year's file, by year."""
        years = range(self.first_year, (self.last_year or timeline.year_of(timeline.this_month())) + 1)
        return {
            year: replace(
                self, name=f"{self.name}/{year}", file=self.file.format(year=year), first_year=0, year=year
            )
            for year in years
        }

    @property
    def credit(self) -> str:
        """Whom to credit for the data."""
        provider = _PROVIDERS[self.server][1]
        return f"{self.maker}, from {provider}" if self.maker else provider

    @property
    def needs_box(self) -> bool:
        """Whether it is so large that only the part in a box is fetched."""
        return self.server in (CHC, CPC_NMME)

    @property
    def is_forecast(self) -> bool:
        """Whether it holds dynamical models' forecasts, in a file for each model and start."""
        return self.server == CPC_NMME

    @property
    def is_rate_limited(self) -> bool:
        """Whether the server refuses a burst of requests, as PSL's do."""
        return self.server in (PSL, PSL_MONTHLY, PSL_FIELDS)

    def addresses(self, mirror: str | None) -> list[str]:
        """The addresses to try. A ``mirror`` keeps files in a folder for each provider, or all together."""
        if not mirror:
            servers = (self.server, PSL_THREDDS) if self.server == PSL_FIELDS else (self.server,)
            return [f"{server}/{self.file}" for server in servers]
        root = mirror.rstrip("/")
        return [f"{root}/{_PROVIDERS[self.server][0]}/{self.file}", f"{root}/{self.file}"]


def _field(
    name: str, server: str, file: str, gives: str, maker: str, description: str, **options: Any
) -> Source:
    return Source(name, server, file, gives, f"Field: {description}", is_field=True, maker=maker, **options)


def _standby(name: str, server: str, file: str, gives: str, description: str, **options: Any) -> Source:
    return Source(name, server, file, gives, description, default=True, standby=True, **options)


_RECENT, _MOVING = "1991–2020", "centred 30-year periods"
_NMME_FILE = "International/nmme/netcdf/*ic/*/*.{}.*.ENSMEAN.fcst.nc"
_R2, _R2_MAKER = "ncep.reanalysis2/Monthlies", "NCEP–DOE Reanalysis 2"

# Where several give one index, the order is the preference.
_SOURCES = [
    Source("rnino34", CPC, "Rnino34.ascii.txt", "rnino34", "Relative Niño 3.4, monthly", True, _RECENT),
    Source("nino34", CPC, "detrend.nino34.ascii.txt", "nino34", "Niño 3.4, monthly", True, _MOVING),
    Source("oisst", CPC, "sstoi.indices", "nino34", "Four Niño regions from OISST", True, _RECENT),
    Source("nino34-psl", PSL, "nina34.anom.data", "nino34", "Niño 3.4 from ERSSTv6", True),
    Source("wwv", PMEL, "wwv.dat", "wwv", "Warm water volume", True),
    Source("wwv-west", PMEL, "wwv_west.dat", "wwv_w", "Warm water volume, western half", True),
    Source("wpac850", CPC, "wpac850", "u850_w", "Trade wind, west Pacific", True),
    Source("cpac850", CPC, "cpac850", "u850_c", "Trade wind, central Pacific", True),
    Source("dmi", PSL_MONTHLY, "dmi.had.long.data", "dmi", "Dipole Mode Index from HadISST", True),
    Source("tna", PSL, "tna.data", "tna", "Tropical North Atlantic SST", True),
    Source("tsa", PSL, "tsa.data", "tsa", "Tropical South Atlantic SST", True),
    Source("soi", CPC, "soi", "soi", "Southern Oscillation Index", True),
    _standby("roni", CPC, "RONI.ascii.txt", "roni", "Relative Oceanic Niño Index", base_period=_RECENT),
    _standby("oni", CPC, "oni.ascii.txt", "oni", "Oceanic Niño Index", base_period=_MOVING),
    _standby("weekly", CPC, "wksst9120.for", "nino34", "Niño regions, weekly", base_period=_RECENT),
    _standby("weekly-relative", CPC, "rel_wksst9120.txt", "rnino34", "Relative Niño regions, weekly"),
    _standby("t300", PMEL, "t300.dat", "t300", "Upper 300 m temperature"),
    _standby("heat-content", CPC_OCEAN, "heat_content_index.txt", "heat_content", "Heat content, from CPC"),
    Source("wwv-east", PMEL, "wwv_east.dat", "wwv_e", "Warm water volume, eastern half"),
    _standby("epac850", CPC, "epac850", "u850_e", "Trade wind, east Pacific"),
    Source("olr", CPC, "olr", "olr", "Outgoing long-wave radiation at the date line"),
    _standby("dmi-jma", JMA, "DMI/anomaly", "dmi", "Dipole Mode Index from JMA, which is sooner out",
             base_period=_RECENT, name_given="dmi"),
    Source("nino34-hadisst", PSL_MONTHLY, "nino34.long.anom.data", "nino34", "Niño 3.4 from HadISST"),
    Source("ersst5", CPC, "ersst5.nino.mth.91-20.ascii", "nino34", "Niño regions; frozen at June 2026"),
    _field("ersst-v6", PSL_FIELDS, "noaa.ersst.v6/sst.mnmean.nc", "sst", "NOAA NCEI ERSSTv6",
           "ERSSTv6 SST, 2°", default=True),
    _field("ersst-v5", PSL_FIELDS, "noaa.ersst.v5/sst.mnmean.nc", "sst", "NOAA NCEI ERSSTv5",
           "ERSSTv5 SST, 2°"),
    _field("hadisst", HADLEY, "HadISST_sst.nc.gz", "sst", "HadISST1", "HadISST SST, 1°"),
    _field("godas", PSL_FIELDS, "godas/sshg.{year}.nc", "sshg", "NCEP GODAS", "GODAS sea level",
           first_year=1980),
    _field("godas-temperature", PSL_FIELDS, "godas/pottmp.{year}.nc", "pottmp", "NCEP GODAS",
           "GODAS ocean temperature, for heat content; about 4 GB", first_year=1980),
    _field("ncep-u", PSL_FIELDS, f"{_R2}/gaussian_grid/uwnd.10m.mon.mean.nc", "uwnd", _R2_MAKER,
           "zonal wind at 10 m"),
    _field("ncep-v", PSL_FIELDS, f"{_R2}/gaussian_grid/vwnd.10m.mon.mean.nc", "vwnd", _R2_MAKER,
           "meridional wind at 10 m"),
    _field("ncep-slp", PSL_FIELDS, f"{_R2}/surface/mslp.mon.mean.nc", "mslp", _R2_MAKER,
           "sea-level pressure"),
    _field("ncep-daily", PSL_FIELDS, "ncep.reanalysis.dailyavgs/surface/air.sig995.{year}.nc", "air",
           "NCEP/NCAR Reanalysis 1", "daily surface air temperature, 2.5°, to March 2026",
           first_year=1948, last_year=2026, is_daily=True),
    _field("era5-daily", CDS, "era5.t1000.{year}.nc", "t", "ECMWF ERA5",
           "temperature at 1000 hPa and 00 UTC, 2.5°; needs a CDS key", first_year=1950, is_daily=True),
    _field("gpcp", PSL_FIELDS, "gpcp/precip.mon.mean.nc", "precip", "GPCP", "GPCP rain, 2.5°"),
    _field("gpcc", PSL_FIELDS, "gpcc/full_v2020/precip.mon.total.2.5x2.5.v2020.nc", "precip",
           "GPCC, Deutscher Wetterdienst", "GPCC rain on land, 2.5°, to 2019"),
    _field("cru", CRU, "pre/cru_ts4.10.1901.2025.pre.dat.nc.gz", "pre", "CRU TS 4.10",
           "CRU rain on land, 0.5°, to 2025"),
    _field("chirps", CHC, "chirps-v3.0.{year}.monthly.nc", "precip", "CHIRPS v3",
           "CHIRPS v3 rain on land, 0.05°, 60°S–60°N; needs a box", first_year=1981),
    _field("nmme-rain", CPC_NMME, _NMME_FILE.format("prate"), "prate", "NMME",
           "NMME's forecasts and hindcasts of rain, 1°; needs a box"),
    _field("nmme-temperature", CPC_NMME, _NMME_FILE.format("tmp2m"), "tmp2m", "NMME",
           "NMME's forecasts and hindcasts of air temperature, 1°; needs a box"),
]  # fmt: skip
CATALOGUE = {source.name: source for source in _SOURCES}


def source_named(name: str) -> Source:
    """The catalogue's entry of that name, in upper or lower case."""
    if name.lower() not in CATALOGUE:
        raise InputError(f"{name!r} is not in the catalogue. Choose from {', '.join(CATALOGUE)}.")
    return CATALOGUE[name.lower()]


def listed_as(origin: object) -> Source | None:
    """The source that a name such as ``chirps`` or ``nmme-rain@2024-09`` stands for, if it is one."""
    return CATALOGUE.get(origin.partition("@")[0].lower()) if isinstance(origin, str) else None
