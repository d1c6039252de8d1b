"""Runs COMET checkpoints: `source` locates one, `convert` converts it once, and `model` scores with it."""
