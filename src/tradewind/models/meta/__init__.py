"""Models that are built from other models."""
