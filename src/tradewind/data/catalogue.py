"""The providers' live files."""

from dataclasses import dataclass

from tradewind.errors import InputError

CPC = "https://www.cpc.ncep.noaa.gov/data/indices"
PSL = "https://psl.noaa.gov/data/correlation"
PSL_MONTHLY = "https://psl.noaa.gov/data/timeseries/month/data"
PMEL = "https://www.pmel.noaa.gov/tao/wwv/data"

_PROVIDERS = {
    CPC: ("cpc", "NOAA Climate Prediction Center"),
    PSL: ("psl", "NOAA Physical Sciences Laboratory"),
    PSL_MONTHLY: ("psl", "NOAA Physical Sciences Laboratory; HadISST, Met Office Hadley Centre"),
    PMEL: ("pmel", "GTMBA Project Office, NOAA/PMEL"),
}


@dataclass(frozen=True)
class Source:
    """A file that must hold the index ``gives``. The live outlook reads those marked ``default``."""

    name: str
    server: str
    file: str
    gives: str
    description: str
    default: bool = False
    base_period: str = ""

    @property
    def credit(self) -> str:
        return _PROVIDERS[self.server][1]

    def addresses(self, mirror: str | None) -> list[str]:
        """Where to look. A mirror keeps files in a folder for each provider, or all together."""
        if not mirror:
            return [f"{self.server}/{self.file}"]
        root = mirror.rstrip("/")
        return [f"{root}/{_PROVIDERS[self.server][0]}/{self.file}", f"{root}/{self.file}"]


_RECENT, _MOVING = "1991–2020", "centred 30-year periods"

# Where several give one index, the order is the preference.
_SOURCES = [
    Source("rnino34", CPC, "Rnino34.ascii.txt", "rnino34", "Relative Niño 3.4, monthly", True, _RECENT),
    Source("nino34", CPC, "detrend.nino34.ascii.txt", "nino34", "Niño 3.4, monthly", True, _MOVING),
    Source("oisst", CPC, "sstoi.indices", "nino34", "Four Niño regions from OISST", True, _RECENT),
    Source("nino34-psl", PSL, "nina34.anom.data", "nino34", "Niño 3.4 from ERSSTv5", True),
    Source("wwv", PMEL, "wwv.dat", "wwv", "Warm water volume", True),
    Source("wwv-west", PMEL, "wwv_west.dat", "wwv_w", "Warm water volume, western half", True),
    Source("wpac850", CPC, "wpac850", "u850_w", "Trade wind, west Pacific", True),
    Source("cpac850", CPC, "cpac850", "u850_c", "Trade wind, central Pacific", True),
    Source("dmi", PSL_MONTHLY, "dmi.had.long.data", "dmi", "Dipole Mode Index from HadISST", True),
    Source("tna", PSL, "tna.data", "tna", "Tropical North Atlantic SST", True),
    Source("tsa", PSL, "tsa.data", "tsa", "Tropical South Atlantic SST", True),
    Source("soi", CPC, "soi", "soi", "Southern Oscillation Index", True),
    Source("roni", CPC, "RONI.ascii.txt", "roni", "Relative Oceanic Niño Index", False, _RECENT),
    Source("oni", CPC, "oni.ascii.txt", "oni", "Oceanic Niño Index", False, _MOVING),
    Source("weekly", CPC, "wksst9120.for", "nino34", "Niño regions, weekly", False, _RECENT),
    Source("weekly-relative", CPC, "rel_wksst9120.txt", "rnino34", "Relative Niño regions, weekly"),
    Source("wwv-east", PMEL, "wwv_east.dat", "wwv_e", "Warm water volume, eastern half"),
    Source("epac850", CPC, "epac850", "u850_e", "Trade wind, east Pacific"),
    Source("olr", CPC, "olr", "olr", "Outgoing long-wave radiation at the date line"),
    Source("nino34-hadisst", PSL_MONTHLY, "nino34.long.anom.data", "nino34", "Niño 3.4 from HadISST"),
    Source("ersst5", CPC, "ersst5.nino.mth.91-20.ascii", "nino34", "Niño regions; frozen at June 2026"),
]  # fmt: skip
CATALOGUE = {source.name: source for source in _SOURCES}


def source_named(name: str) -> Source:
    if name.lower() not in CATALOGUE:
        raise InputError(f"{name!r} is not in the catalogue. Choose from {', '.join(CATALOGUE)}.")
    return CATALOGUE[name.lower()]
