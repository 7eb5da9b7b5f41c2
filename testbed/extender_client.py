"""Calls an extender as kube-scheduler does, or configures the real one to do so."""

import contextlib
import json
import socket
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any, NamedTuple

from testbed import LOOPBACK, Json
from testbed.network import HOST, Network


class Reply(NamedTuple):
    status: int
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


class Call(NamedTuple):
    connection: HTTPConnection

    def reply(self) -> Reply:
        response = self.connection.getresponse()
        return Reply(response.status, response.read().decode())


def bind_order(pod: Json, node: str) -> Json:
    metadata = pod["metadata"]
    return {
        "PodName": metadata["name"],
        "PodNamespace": metadata["namespace"],
        "PodUID": metadata["uid"],
        "Node": node,
    }


@dataclass(frozen=True)
class ExtenderClient:
    """Each call has a connection of its own, so any thread may make one."""

    port: int
    prefix: str = ""
    tls: ssl.SSLContext | None = None
    host: str = LOOPBACK
    network: Network = HOST

    def configuration(self, **settings: object) -> Json:
        """An entry of kube-scheduler's `extenders`."""
        scheme = "https" if self.tls else "http"
        return {
            "urlPrefix": f"{scheme}://{self.host}:{self.port}{self.prefix}",
            "enableHTTPS": self.tls is not None,
            "filterVerb": "filter",
            "bindVerb": "bind",
            "nodeCacheCapable": True,
            "httpTimeout": "30s",
            **settings,
        }

    def connect(self) -> socket.socket:
        plain = self.network.connect(self.port, self.host)
        return self.tls.wrap_socket(plain, server_hostname=self.host) if self.tls else plain

    def request(
        self, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A POST if there is a body, else a GET."""
        with self.send(path, body, headers) as call:
            return call.reply()

    def announce(self, path: str, body_bytes: int) -> Reply:
        """The answer to a POST whose body has yet to be sent."""
        with self.send(path, b"", {"Content-Length": str(body_bytes)}) as call:
            return call.reply()

    @contextlib.contextmanager
    def begin(self, verb: str, arguments: Json) -> Iterator[Call]:
        """A call that has reached the server, as a later request has been answered."""
        with self.send(f"/{verb}", json.dumps(arguments).encode()) as call:
            self.request("/healthz")
            yield call

    @contextlib.contextmanager
    def send(
        self, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[Call]:
        """A request that the server may not have read yet."""
        with contextlib.closing(HTTPConnection(self.host, self.port)) as connection:
            connection.sock = self.connect()
            method = "GET" if body is None else "POST"
            connection.request(method, self.prefix + path, body, headers or {})
            yield Call(connection)

    def post(self, verb: str, arguments: Json) -> Reply:
        return self.request(f"/{verb}", json.dumps(arguments).encode())

    def call(self, verb: str, **arguments: object) -> Any:
        """kube-scheduler takes any status but 200 for an error."""
        reply = self.post(verb, arguments)
        if reply.status != HTTPStatus.OK:
            raise ValueError(f"{verb} was answered with {reply}")
        return reply.json()

    def filter(self, pod: Json, *node_names: str) -> Any:
        return self.call("filter", Pod=pod, Nodes=None, NodeNames=node_names)

    def filter_objects(self, pod: Json, *nodes: Json) -> Any:
        return self.call("filter", Pod=pod, Nodes={"items": nodes}, NodeNames=None)

    def bind(self, pod: Json, node: str) -> str:
        """Returns the error, which is empty if the pod is bound."""
        return str(self.call("bind", **bind_order(pod, node))["Error"])
