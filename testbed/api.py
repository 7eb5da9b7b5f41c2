"""A small Kubernetes API client, safe to use from several threads."""

import json
import ssl
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlencode

from testbed import LOOPBACK, Json
from testbed.certificates import CURVE
from testbed.waiting import PATIENCE_SECONDS

ALL_PODS = "/api/v1/pods"
NODES = "/api/v1/nodes"
PARALLEL_CREATES = 8


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def collection_path(manifest: Json) -> str:
    version, kind = manifest["apiVersion"], manifest["kind"].lower()
    path = f"/apis/{version}" if "/" in version else f"/api/{version}"
    if namespace := manifest["metadata"].get("namespace"):
        path += f"/namespaces/{namespace}"
    return f"{path}/{_plural(kind)}"


def object_path(manifest: Json) -> str:
    return f"{collection_path(manifest)}/{manifest['metadata']['name']}"


def _plural(kind: str) -> str:
    if kind.endswith("y"):
        return f"{kind.removesuffix('y')}ies"
    return f"{kind}es" if kind.endswith("s") else f"{kind}s"


def pod_path(name: str, namespace: str = "default") -> str:
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


class Api:
    def __init__(self, port: int, authority: Path, token: str) -> None:
        self.port = port
        self.headers = {"Authorization": f"Bearer {token}"}
        self._tls = ssl.create_default_context(cafile=authority)
        self._tls.set_ecdh_curve(CURVE)
        self._idle: deque[HTTPSConnection] = deque()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def connect(self, timeout: float | None = None) -> HTTPSConnection:
        return HTTPSConnection(LOOPBACK, self.port, timeout=timeout, context=self._tls)

    def get(self, path: str, **query: str) -> Json:
        return self._json("GET", f"{path}?{urlencode(query)}")

    def items(self, path: str, **query: str) -> list[Json]:
        return list(self.get(path, **query)["items"])

    def post(self, path: str, body: Json) -> Json:
        return self._json("POST", path, body)

    def create(self, manifest: Json) -> Json:
        return self.post(collection_path(manifest), manifest)

    def create_all(self, manifests: Iterable[Json]) -> None:
        """Create many objects quickly, in no particular order."""
        with ThreadPoolExecutor(PARALLEL_CREATES) as pool:
            for _ in pool.map(self.create, manifests):
                pass  # Taking each result raises its error.

    def patch(self, path: str, changes: Json, style: str = "merge") -> Json:
        return self._json("PATCH", path, changes, f"application/{style}-patch+json")

    def overwrite(self, path: str, fields: Json) -> None:
        """Replace whole fields, named by JSON pointers, where a merge would keep parts of them."""
        steps = [{"op": "add", "path": field, "value": value} for field, value in fields.items()]
        self.request("PATCH", path, json.dumps(steps).encode(), "application/json-patch+json")

    def delete(self, path: str, grace_seconds: int = 0, **options: object) -> None:
        """Delete an object or a whole collection."""
        kind = {"apiVersion": "v1", "kind": "DeleteOptions"}  # Older servers cannot infer it.
        self._json("DELETE", path, {**kind, "gracePeriodSeconds": grace_seconds, **options})

    def request(
        self, method: str, path: str, body: bytes | None = None, media_type: str = ""
    ) -> bytes:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self.connect(PATIENCE_SECONDS)
        try:
            status, reply = self._exchange(connection, method, path, body, media_type)
        except (ConnectionError, ssl.SSLEOFError):
            # The server closes connections that stay idle.
            status, reply = self._exchange(connection, method, path, body, media_type)
        self._idle.append(connection)
        if status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(status, f"{method} {path}: {reply.decode(errors='replace')}")
        return reply

    def _exchange(
        self,
        connection: HTTPSConnection,
        method: str,
        path: str,
        body: bytes | None,
        media_type: str,
    ) -> tuple[int, bytes]:
        try:
            connection.request(method, path, body, self.headers | {"Content-Type": media_type})
            response = connection.getresponse()
            return response.status, response.read()
        except OSError:
            connection.close()  # It opens again by itself when next used.
            raise

    def _json(
        self, method: str, path: str, body: Json | None = None, media_type: str = "application/json"
    ) -> Json:
        encoded = None if body is None else json.dumps(body).encode()
        reply: Json = json.loads(self.request(method, path, encoded, media_type))
        return reply
