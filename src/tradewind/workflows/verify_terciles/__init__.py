"""Scores issued tercile forecasts of a field, such as rain, against what was observed."""
