"""The year-ahead outlook."""
