"""The server that the testbed's proxies share."""

import socketserver
import sys
import threading
from http.client import HTTPException
from typing import Self

from testbed import LOOPBACK

SHUTDOWN_POLL_SECONDS = 0.02


class LoopbackServer(socketserver.ThreadingTCPServer):
    """Serves a free loopback port, a thread a connection, for the length of a `with` block."""

    daemon_threads = True
    request_queue_size = 1024  # Over HTTP/1.1, each write in flight is a connection.

    def __init__(self, handler: type[socketserver.BaseRequestHandler]) -> None:
        super().__init__((LOOPBACK, 0), handler)
        self.port: int = self.server_address[1]

    def __enter__(self) -> Self:
        threading.Thread(
            target=self.serve_forever, args=[SHUTDOWN_POLL_SECONDS], daemon=True
        ).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Broken connections are what these servers are for, so only other errors are shown."""
        error = sys.exception()
        if error and not isinstance(error, OSError | HTTPException):
            sys.excepthook(type(error), error, error.__traceback__)
