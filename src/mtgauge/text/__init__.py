"""Scripts, languages, spellings, words and stems."""
