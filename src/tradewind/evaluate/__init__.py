"""The evaluation: it owns time, and knows the model protocol but no model."""
