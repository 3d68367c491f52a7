"""The catalogue of the providers' files, their download and their cache."""
