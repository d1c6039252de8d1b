"""Metrics that other packages register. A plug-in is imported only when it is named."""

from importlib.metadata import entry_points
from typing import Any

from mtgauge.errors import ModelError, OptionError

GROUP = "mtgauge.metrics"


def list_plugin_names() -> list[str]:
    return sorted({name.lower() for name in entry_points(group=GROUP).names})


def load_plugin(name: str) -> tuple[Any, str]:
    """Return the function or `Metric` subclass of one of `list_plugin_names`, and "package-version"."""
    matches = [entry for entry in entry_points(group=GROUP) if entry.name.lower() == name]
    packages = [f"{entry.dist.name}-{entry.dist.version}" for entry in matches if entry.dist]
    if len(matches) > 1:
        raise OptionError(f"{' and '.join(packages)} each register a metric {name!r}. Uninstall one of them.")
    try:
        if not callable(plugin := matches[0].load()):
            raise TypeError(f"{matches[0].value} is neither a function nor a Metric class")
    except (Exception, SystemExit) as error:
        raise ModelError(
            f"the metric {name} of {packages[0]} cannot be loaded: {type(error).__name__}: {error}. "
            "Repair that package, or choose another metric."
        ) from error
    return plugin, packages[0]
