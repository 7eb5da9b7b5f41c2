"""Watches that resume when the server closes them."""

import contextlib
import json
import socket
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.client import HTTPException
from typing import NamedTuple, Self
from urllib.parse import urlencode

from testbed import Json
from testbed.api import Api, ApiError
from testbed.waiting import wait_until

RECONNECT_SECONDS = 0.1
# What a server may answer while it is starting.
NOT_YET = (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


class Event(NamedTuple):
    type: str
    object: Json

    @property
    def version(self) -> int:
        """With a single etcd behind the server, this orders events across kinds."""
        return int(self.object["metadata"]["resourceVersion"])


def interrupt(connection: socket.socket | None) -> None:
    """Wake a thread that is blocked on a connection."""
    if connection is not None:
        with contextlib.suppress(OSError):
            # SSLSocket's own shutdown would drop the TLS state from under that thread.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Watch:
    """The changes to a collection after `version`, as undecoded lines."""

    def __init__(self, api: Api, path: str, version: str, **query: str) -> None:
        self._api = api
        self._path = path
        self._query = query | {"watch": "true", "resourceVersion": version}
        self._socket: socket.socket | None = None
        self._closed = threading.Event()

    def close(self) -> None:
        """End the iteration, from any thread."""
        self._closed.set()
        interrupt(self._socket)

    def __iter__(self) -> Iterator[bytes]:
        while not self._closed.is_set():
            latest = None
            with contextlib.suppress(OSError, HTTPException):
                for latest in self._read_one_stream():
                    yield latest
            if latest:
                self._query["resourceVersion"] = str(Event(**json.loads(latest)).version)
            self._closed.wait(RECONNECT_SECONDS)

    def _read_one_stream(self) -> Iterator[bytes]:
        with contextlib.closing(self._api.connect()) as connection:
            target = f"{self._path}?{urlencode(self._query)}"
            connection.request("GET", target, headers=self._api.headers)
            self._socket = connection.sock
            response = connection.getresponse()
            if response.status in NOT_YET:
                return
            if response.status != HTTPStatus.OK:
                raise ApiError(response.status, response.read().decode())
            while not self._closed.is_set() and (line := response.readline()).endswith(b"\n"):
                if line.startswith(b'{"type":"ERROR"'):
                    status = json.loads(line)["object"]
                    raise ApiError(status["code"], status["message"])
                yield line


class Follower:
    """Hands a collection's objects, then its changes, to `handle` on a thread of its own."""

    def __init__(self, api: Api, path: str, handle: Callable[[Event], None]) -> None:
        self._api = api
        self._path = path
        self._handle = handle
        self._stopping = False
        self._watch = self._load()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._watch.close()
        self._thread.join()

    def _load(self) -> Watch:
        listing = self._api.get(self._path)
        for item in listing["items"]:
            self._handle(Event("ADDED", item))
        return Watch(self._api, self._path, listing["metadata"]["resourceVersion"])

    def _follow(self) -> None:
        while not self._stopping:
            try:
                for line in self._watch:
                    self._handle(Event(**json.loads(line)))
            except ApiError as error:
                if error.status != HTTPStatus.GONE:
                    raise
                self._watch = self._load()


class Recorder(Follower):
    """Keeps every version of every object in a collection."""

    def __init__(self, api: Api, path: str) -> None:
        self._events: list[Event] = []
        super().__init__(api, path, self._events.append)

    def history(self) -> list[Event]:
        """All events, at least up to the objects that exist now."""
        versions = {Event("ADDED", item).version for item in self._api.items(self._path)}
        wait_until(
            lambda: versions <= {event.version for event in self._events},
            f"the watch on {self._path} to catch up",
        )
        return list(self._events)
