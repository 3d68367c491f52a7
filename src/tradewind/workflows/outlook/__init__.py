"""The monthly outlook."""
