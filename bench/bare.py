"""Bare requests to the API server, as fast as it takes them.

They are encoded ahead and their answers are not decoded, as the cores are shared: an ordinary
client in Python would cost a third of what the server does, and be measured with it.
"""

import contextlib
import json
import selectors
from collections.abc import Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple

from testbed import LOOPBACK, Json
from testbed.api import Api, ApiError, collection_path, object_path
from testbed.waiting import PATIENCE_SECONDS

AT_ONCE = 48  # As many binds as allot has in flight.
CONTENT_LENGTH = b"Content-Length:"
LINE_END = b"\r\n"


class Post(NamedTuple):
    path: str
    body: bytes


def creation(manifest: Json) -> Post:
    return Post(collection_path(manifest), json.dumps(manifest).encode())


def binding(pod: Json, node_name: str, **metadata: object) -> Post:
    body = {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": pod["metadata"]["name"], **metadata},
        "target": {"kind": "Node", "name": node_name},
    }
    path = f"{object_path({'apiVersion': 'v1', 'kind': 'Pod'} | pod)}/binding"
    return Post(path, json.dumps(body, separators=(",", ":")).encode())


class _Connection:
    def __init__(self, api: Api) -> None:
        connection = api.connect(PATIENCE_SECONDS)
        connection.connect()
        self.socket = connection.sock
        self.unsent: Iterator[Post] = iter(())  # The rest of its chain.
        self._answers = self.socket.makefile("rb")
        headers = api.headers | {"Host": LOOPBACK, "Content-Type": "application/json"}
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers.items())

    def close(self) -> None:
        self._answers.close()
        self.socket.close()

    def send(self, post: Post) -> None:
        head = (
            f"POST {post.path} HTTP/1.1\r\n{self._headers}Content-Length: {len(post.body)}\r\n\r\n"
        )
        self.socket.sendall(head.encode() + post.body)

    def check_answer(self) -> None:
        status = int(self._read_line().split()[1])
        length = None
        while (line := self._read_line()) != LINE_END:
            if line.startswith(CONTENT_LENGTH):
                length = int(line.removeprefix(CONTENT_LENGTH))
        body = self._read_chunks() if length is None else self._answers.read(length)
        if status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(status, body.decode(errors="replace"))

    def _read_line(self) -> bytes:
        if line := self._answers.readline():
            return bytes(line)
        raise ConnectionError("the API server closed a connection")

    def _read_chunks(self) -> bytes:
        body = b""
        while True:
            length = int(self._read_line(), 16)
            body += self._answers.read(length + len(LINE_END))[:length]
            if not length:
                return body


def send_chains(api: Api, chains: Iterable[Sequence[Post]]) -> None:
    """Each request of a chain waits for the answer to the one before it."""
    untaken = iter(chains)
    with contextlib.ExitStack() as cleanup, selectors.DefaultSelector() as selector:

        def send_next(connection: _Connection) -> None:
            if not (post := next(connection.unsent, None)):
                connection.unsent = iter(next(untaken, ()))
                post = next(connection.unsent, None)
            if post:
                connection.send(post)
            else:
                selector.unregister(connection.socket)

        for _ in range(AT_ONCE):
            connection = cleanup.enter_context(contextlib.closing(_Connection(api)))
            selector.register(connection.socket, selectors.EVENT_READ, connection)
        for key in list(selector.get_map().values()):
            send_next(key.data)
        while selector.get_map():
            if not (ready := selector.select(PATIENCE_SECONDS)):
                raise TimeoutError("the API server has stopped answering")
            for key, _ in ready:
                key.data.check_answer()
                send_next(key.data)


def create_all(api: Api, manifests: Iterable[Json]) -> None:
    send_chains(api, ([creation(each)] for each in manifests))
