"""The cross-encoder: an XLM-R that reads hypothesis, source and reference as one sequence."""

from mtgauge.text.normalise import Fold

FOLDS: tuple[Fold, ...] = ("acronyms", "lakh_grouping", "glued_digits")
"""Notations that do not change the meaning, and that the network would otherwise charge for."""
