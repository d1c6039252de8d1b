"""The aligned architecture: each text is encoded alone, and a small head weighs the aligned tokens."""
