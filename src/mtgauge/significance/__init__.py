"""Comparison of systems: intervals, paired tests, ranks and a verdict."""
