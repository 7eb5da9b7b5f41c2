"""The fault proxy's HTTP/1.1. An answer is cut off by closing its connection."""

import socket
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler
from socketserver import BaseServer
from typing import Any

from testbed.exchange import Exchange, Serve

ALPN = "http/1.1"


class Connection(BaseHTTPRequestHandler):
    """Like any of its base class, it serves from within its constructor."""

    protocol_version = "HTTP/1.1"

    def __init__(
        self, client: socket.socket, address: Any, server: BaseServer, serve: Serve
    ) -> None:
        self._serve = serve
        super().__init__(client, address, server)

    def _take_request(self) -> None:
        exchange = _Exchange(self)
        self._serve(exchange)
        self.close_connection |= not exchange.has_ended

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _take_request  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:
        """The proxy's list of requests is its log."""


class _Exchange(Exchange):
    protocol = ALPN

    def __init__(self, connection: Connection) -> None:
        headers = {name.lower(): value for name, value in connection.headers.items()}
        body = connection.rfile.read(int(headers.get("content-length", 0)))
        super().__init__(connection.command, connection.path, headers, body)
        self._connection = connection

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._connection.send_response(status)
        for name, value in {**headers, "Transfer-Encoding": "chunked"}.items():
            self._connection.send_header(name, value)
        self._connection.end_headers()

    def send(self, data: bytes) -> None:
        if data:
            self._connection.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end(self) -> None:
        self._connection.wfile.write(b"0\r\n\r\n")
        self.has_ended = True
