"""Opens the listening socket and runs Uvicorn on it."""

import ipaddress
import logging
import socket

import uvicorn
from fastapi import FastAPI

from mtgauge.errors import OptionError

logger = logging.getLogger(__name__)


def bind_socket(host: str, port: int, token: str | None) -> socket.socket:
    """Bind before the models load, so that a bad address fails early. Only loopback needs no token."""
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise OptionError("the token cannot be sent in a header. Use ASCII letters, digits and punctuation.")
    if not 0 <= port < 1 << 16:
        raise OptionError(f"the port cannot be {port}. Give one up to 65535, or 0 for any that is free.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise OptionError(f"other machines can reach {host}, so it needs a token. Set MTGAUGE_TOKEN.")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise OptionError(
            f"cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from error
    # asyncio does not set this on a socket that it did not create, which delays each response by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(app: FastAPI, listener: socket.socket) -> None:
    """Serve until a signal stops it. Open requests are answered first."""
    host, port = listener.getsockname()[:2]
    logger.info("Listening on http://%s:%d (see /docs)", f"[{host}]" if ":" in host else host, port)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
