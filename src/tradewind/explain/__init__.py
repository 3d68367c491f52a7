"""Where a forecast is sensitive: optimal perturbations."""
