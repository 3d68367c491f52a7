"""Turns a history into the standardised anomalies and features that models learn from."""
