"""Corpus filtering: cheap checks, then a score for the pairs that pass them, then a threshold."""
