"""Runs MetricX-24 checkpoints on PyTorch."""
