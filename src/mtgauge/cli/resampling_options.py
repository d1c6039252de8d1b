"""The resampling options of `compare` and `meta`."""

from dataclasses import asdict, dataclass
from typing import Annotated

from cyclopts import Parameter

from mtgauge.stats.resampling import Resampling, Unit


@Parameter(name="*", group="Resampling")
@dataclass(frozen=True, kw_only=True)
class ResamplingOptions:
    resamples: Annotated[int, Parameter(help="How many to draw.")] = 1000
    alpha: Annotated[float, Parameter(help="The significance level. Intervals cover 1 - alpha.")] = 0.05
    seed: Annotated[int, Parameter(help="The same seed gives the same result.")] = 0
    unit: Annotated[
        Unit, Parameter(help="What is resampled. Without documents, it is blocks of adjacent lines.")
    ] = "document"

    def build_settings(self) -> Resampling:
        return Resampling(**asdict(self))


DEFAULT_RESAMPLING = ResamplingOptions()
