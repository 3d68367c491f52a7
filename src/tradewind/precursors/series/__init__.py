"""Computes the precursors from daily or weekly data."""
