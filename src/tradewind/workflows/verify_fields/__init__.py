"""Scores issued forecasts of a field, as tercile odds or as amounts, against what was observed."""
