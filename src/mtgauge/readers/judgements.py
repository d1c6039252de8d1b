"""The public interface for reading human judgements."""

from mtgauge.io.judgements import read_judgements

__all__ = ["read_judgements"]
