"""Network and entropy precursors of El Niño, and the rules that turn them into a forecast."""

from tradewind.precursors.forecast.significance import ContingencyTable
from tradewind.precursors.series.entropy import entropy, entropy_tests
from tradewind.precursors.series.links import links
from tradewind.precursors.series.percolation import percolation

__all__ = ["ContingencyTable", "entropy", "entropy_tests", "links", "percolation"]
