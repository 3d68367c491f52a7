"""Turns raw records into what models learn from, using the training period alone."""
