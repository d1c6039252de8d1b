"""BLEU, chrF, TER and WER, on compiled loops over texts packed into integer arrays."""
