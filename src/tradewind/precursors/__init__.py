"""Network and entropy precursors of El Niño, and the rules that turn them into a forecast."""

from tradewind.precursors.entropy_series import entropy, entropy_tests
from tradewind.precursors.link_series import links
from tradewind.precursors.percolation_series import percolation
from tradewind.precursors.significance import Tally

__all__ = ["Tally", "entropy", "entropy_tests", "links", "percolation"]
