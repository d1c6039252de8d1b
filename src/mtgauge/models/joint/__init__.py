"""The regressor of the MRE-Score paper, which reads source, reference and hypothesis in one prompt."""
