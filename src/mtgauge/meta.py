"""The public interface of `mtgauge meta`."""

from mtgauge.agreement.measurement import measure

__all__ = ["measure"]
