"""Readers of parallel corpora. Unlike those of test sets, they report a faulty row and continue."""
