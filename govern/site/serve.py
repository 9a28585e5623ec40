"""A preview of a built site, for this machine alone."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from govern.core.errors import GovernError


def preview_server(folder: Path, port: int) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(SimpleHTTPRequestHandler, directory=folder))
    except OSError as error:
        raise GovernError(
            f"port {port} cannot be used: {error.strerror}", fix="Give --port another."
        ) from error
