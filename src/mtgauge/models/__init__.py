"""Trained models: their directories, networks and runtimes."""
