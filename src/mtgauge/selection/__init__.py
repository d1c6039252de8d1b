"""Selects translations: one candidate per source, or the sound pairs of a corpus."""
