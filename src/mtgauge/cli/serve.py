"""`mtgauge serve`."""

from typing import Annotated

from cyclopts import Parameter

from mtgauge.cli.options import Lang, Metrics
from mtgauge.metrics.registry import DEFAULT_METRICS, load_metrics
from mtgauge.text.languages import parse_languages

Host = Annotated[str, Parameter(help="The address to listen on. Any but loopback needs a token.")]
Port = Annotated[int, Parameter(help="0 selects a free port.")]
Token = Annotated[
    str | None,
    Parameter(env_var="MTGAUGE_TOKEN", help="The bearer token. As an option, other local users see it."),
]


def serve(
    *,
    metrics: Metrics = None,
    lang: Lang = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
) -> None:
    """Keep models loaded and score over HTTP.

    Example: mtgauge serve -m mre,chrf -l en-hi
    """
    from mtgauge import server

    metric_specs = load_metrics(metrics or DEFAULT_METRICS)
    if lang:
        parse_languages(lang)
    with server.bind_socket(host, port, token) as listener, server.open_batchers(metric_specs) as batchers:
        server.run_server(server.create_app(batchers, lang=lang, token=token), listener)
