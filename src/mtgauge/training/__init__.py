"""Training of learned metrics: recipes, one data pipeline, one loop, and a module per architecture."""
