"""Ludescher et al., and the review's networks: can El Niño be seen coming from the year before?"""
