"""Scoring over HTTP, with the models kept loaded."""

from mtgauge.errors import require_extra

with require_extra("serve", "mtgauge serve"):
    from mtgauge.server.app import create_app
    from mtgauge.server.batching import open_batchers
    from mtgauge.server.listener import bind_socket, run_server

__all__ = ["bind_socket", "create_app", "open_batchers", "run_server"]
