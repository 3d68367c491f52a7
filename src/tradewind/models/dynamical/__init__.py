"""Physical models that forecast from observed fields."""
