"""Figures, words and pages, drawn from finished results."""
