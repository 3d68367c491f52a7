"""Where a forecast comes from: optimal perturbations, attention, attributions and composites."""
