"""A small network that tells translations from other pairs, by matching LaBSE's token embeddings."""
