"""Ling et al.: how far ahead can a multi-task network see the Indian Ocean Dipole?"""
