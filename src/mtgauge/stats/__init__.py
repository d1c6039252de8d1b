"""Correlation, agreement and resampling, on NumPy arrays. An undefined statistic is NaN."""
