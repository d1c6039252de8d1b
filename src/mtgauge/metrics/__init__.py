"""The metrics. They implement `base.Metric`, and `registry.load_metrics` finds them by name."""
