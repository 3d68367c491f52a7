"""One seasonal field forecast from others, with one sample a year."""
