"""How other centres' forecasts are corrected, weighted and joined to a model's own."""
