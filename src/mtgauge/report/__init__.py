"""Results as text, for a terminal, a spreadsheet, LaTeX, JSON or a browser. Nothing here prints."""
