"""Guardamagna, Wieners and Dijkstra: why does a reservoir forecast the Zebiak–Cane model so well?"""
