"""Dijkstra et al.: what have neural networks added to forecasts of El Niño?"""
