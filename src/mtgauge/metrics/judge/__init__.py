"""The `judge` metric: MQM errors from a language model behind an OpenAI-compatible endpoint."""
