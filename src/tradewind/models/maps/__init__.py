"""Models that forecast an index from maps."""
