"""METEOR as NLTK computes it."""
