from .series.entropy import entropy as entropy
from .series.entropy_settings import entropy_tests as entropy_tests
from .series.links import links as links
from .series.percolation import percolation as percolation
