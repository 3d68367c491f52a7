"""Models that forecast an index from indices."""
