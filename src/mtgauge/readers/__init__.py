"""Public functions that read files."""
