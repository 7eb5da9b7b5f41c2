"""An HTTP CONNECT proxy, as a kubeconfig's proxy-url names."""

import select
import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

from testbed import LOOPBACK
from testbed.serving import LoopbackServer

BUFFER_BYTES = 1 << 16


class Tunnel(LoopbackServer):
    """Leads to one loopback port, whichever address the client asks for."""

    def __init__(self, upstream_port: int) -> None:
        super().__init__(_Handler)
        self.upstream_port = upstream_port
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.targets: list[str] = []  # The addresses asked for.


class _Handler(BaseHTTPRequestHandler):
    server: Tunnel

    def do_CONNECT(self) -> None:
        self.server.targets.append(self.path)
        with socket.create_connection((LOOPBACK, self.server.upstream_port)) as upstream:
            self.send_response_only(HTTPStatus.OK)
            self.end_headers()
            splice(self.connection, upstream)


def splice(one: socket.socket, other: socket.socket) -> None:
    peers = {one: other, other: one}
    while True:
        readable, _, _ = select.select(list(peers), [], [])
        for source in readable:
            data = source.recv(BUFFER_BYTES)
            if not data:
                return
            peers[source].sendall(data)
