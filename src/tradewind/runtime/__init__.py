"""Runs jobs: on the local cores or a cluster, with progress, checkpoints and caches."""
