"""Spreads independent jobs over the local cores, or over a Dask cluster."""

from tradewind.parallel.crew import Crew, cores, in_threads, spread
from tradewind.parallel.memory import aligned_zeros

__all__ = ["Crew", "aligned_zeros", "cores", "in_threads", "spread"]
