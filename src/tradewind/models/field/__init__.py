"""Models that forecast one seasonal field from others, with one sample a year."""
