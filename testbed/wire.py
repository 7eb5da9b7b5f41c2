"""A stretch of network in front of a loopback port, whose connections can go half-open."""

import select
import socket
import socketserver
import threading

from testbed import LOOPBACK
from testbed.serving import LoopbackServer
from testbed.tunnel import BUFFER_BYTES


class Wire(LoopbackServer):
    """It passes bytes on unread, so TLS and HTTP/2 are the two ends' own."""

    def __init__(self, upstream_port: int) -> None:
        super().__init__(_Handler)
        self.upstream_port = upstream_port
        self.forgotten = threading.Event()  # Shared by the connections since the last `forget`.

    def forget(self) -> None:
        """As a load balancer that has lost its table: the connections that exist carry nothing
        more, and their clients are never told. New ones work."""
        earlier, self.forgotten = self.forgotten, threading.Event()
        earlier.set()


class _Handler(socketserver.BaseRequestHandler):
    server: Wire

    def handle(self) -> None:
        forgotten, client = self.server.forgotten, self.request
        with socket.create_connection((LOOPBACK, self.server.upstream_port)) as upstream:
            peers = {client: upstream, upstream: client}
            for each in peers:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select(list(peers), [], [])[0][0]
                if forgotten.is_set():
                    break
                if not (data := source.recv(BUFFER_BYTES)):
                    return
                peers[source].sendall(data)
        while client.recv(BUFFER_BYTES):
            pass
