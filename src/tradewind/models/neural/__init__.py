"""The one training loop, and the networks that share it."""
