"""Optimal perturbations."""
