"""Judge machine translation: how good is it, is it really better, and where is it wrong?"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from mtgauge.errors import (
    InputError,
    MissingExtraError,
    ModelError,
    MtgaugeError,
    OptionError,
    UnsupportedTextError,
)

if TYPE_CHECKING:
    from mtgauge.checks.api import check
    from mtgauge.data.segments import Segment
    from mtgauge.scoring.api import explain, load, read_sets, score, score_sets
    from mtgauge.selection.filter.api import filter
    from mtgauge.selection.rerank_api import rerank
    from mtgauge.selection.reward import Reward
    from mtgauge.significance.api import compare, compare_sets

__all__ = [
    "InputError",
    "MissingExtraError",
    "ModelError",
    "MtgaugeError",
    "OptionError",
    "Reward",
    "Segment",
    "UnsupportedTextError",
    "check",
    "compare",
    "compare_sets",
    "explain",
    "filter",
    "load",
    "read_sets",
    "rerank",
    "score",
    "score_sets",
]

# Imported on use, so that `import mtgauge` and `mtgauge --help` load no numeric library.
_LAZY_MODULES = {
    "Segment": "data.segments",
    "filter": "selection.filter.api",
    "rerank": "selection.rerank_api",
    "Reward": "selection.reward",
    "check": "checks.api",
    **dict.fromkeys(("compare", "compare_sets"), "significance.api"),
    **dict.fromkeys(("explain", "load", "read_sets", "score", "score_sets"), "scoring.api"),
}

# ONNX Runtime reports to Microsoft by default, starting as it loads, before its own switch can be reached.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# Users of hub mirrors set a timeout of decades to disable it. The hub's HTTP client passes it to epoll, which
# raises OverflowError above 2**31 milliseconds, so a value of seven digits or more becomes one day.
for _variable in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
    if len(os.environ.get(_variable, "")) >= 7:
        os.environ[_variable] = "86400"


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("mtgauge")
    if name in _LAZY_MODULES:
        return getattr(importlib.import_module(f"mtgauge.{_LAZY_MODULES[name]}"), name)
    raise AttributeError(f"module 'mtgauge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
