"""Rain odds from forecasts of El Niño and the dipole. docs/impacts.md describes the method."""
