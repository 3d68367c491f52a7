"""Runs of the Zebiak–Cane model."""
