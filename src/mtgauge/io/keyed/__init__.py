"""Localisation and subtitle formats, whose files are matched by key. Nothing here imports Polars."""
