"""`mtgauge download`."""

from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.terminal import print_message
from mtgauge.encoders.cache import enable_full_verification
from mtgauge.metrics.registry import DEFAULT_METRICS, load_metrics
from mtgauge.storage import get_cache_directory
from mtgauge.text.languages import resolve_config

_METRICS_HELP = f"The metrics to prepare. Default: {','.join(DEFAULT_METRICS)}."
_LANG_HELP = "The target language, where it selects a metric's model."


def download(
    *,
    metrics: Annotated[list[str] | None, Parameter(name=["--metrics", "-m"], help=_METRICS_HELP)] = None,
    lang: Annotated[str | None, Parameter(name=["--lang", "-l"], help=_LANG_HELP)] = None,
) -> None:
    """Fetch and prepare the models, so that scoring works offline, and repair damaged files.

    They are stored in the directory that MTGAUGE_CACHE names, or else in the user's cache directory.
    """
    config = resolve_config(lang, [], references=1, has_sources=True)
    with enable_full_verification():
        for metric_spec in load_metrics(metrics or DEFAULT_METRICS):
            metric_spec.metric.load_models()
            # A signature has the hash of every model file, so this fetches those that depend on the language.
            metric_spec.metric.build_signature(config)
    print_message(f"ready. Models are stored in {get_cache_directory()}")
