"""Rekha (Joshi and Katyayan): words matched exactly, then by stem, then by embedding."""
