"""The default architecture: a weighted mean of an aligned model and a cross-encoder."""
