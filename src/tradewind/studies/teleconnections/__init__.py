"""Galván Fraile et al.: how much does the Pacific say about the tropical Atlantic and Europe's rain?"""
