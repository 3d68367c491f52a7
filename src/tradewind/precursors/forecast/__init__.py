"""Turns the precursors into alarms, a magnitude and next winter's odds."""
