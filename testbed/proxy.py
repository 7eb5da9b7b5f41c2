"""A TLS proxy in front of the real API server that delays, drops and fails chosen requests."""

import json
import socket
import ssl
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPResponse
from http.server import BaseHTTPRequestHandler
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from testbed import Json, faults
from testbed.api import Api
from testbed.certificates import CURVE, KeyPair
from testbed.faults import Fault, Matcher, Request
from testbed.serving import LoopbackServer
from testbed.watch import interrupt

# Accept-Encoding is left out, so that faults act on plain JSON.
REQUEST_HEADERS = ("accept", "authorization", "content-type", "user-agent")
REPLY_HEADERS = ("content-type", "retry-after")
JSON_HEADERS = {"Content-Type": "application/json"}

F = TypeVar("F", bound=Fault)


class FaultProxy(LoopbackServer):
    """Speaks HTTP/1.1. It passes on the client's token and adds no credentials of its own."""

    def __init__(self, upstream: Api, keys: KeyPair) -> None:
        super().__init__(_Handler)
        self.upstream = upstream
        self.requests: list[Request] = []
        self.open_watches: dict[Request, socket.socket | None] = {}
        self._faults: list[Fault] = []
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(keys.certificate, keys.key)
        self._tls.set_ecdh_curve(CURVE)

    def inject(self, fault: F) -> F:
        self._faults.append(fault)
        return fault

    def heal(self) -> None:
        for fault in self._faults:
            fault.lift()

    def seen(self, matches: Matcher) -> list[Request]:
        """The matching requests so far, in order of arrival."""
        return list(filter(matches, self.requests))

    def cut_watches(self, matches: Matcher = lambda _: True) -> None:
        for request, upstream in self.open_watches.copy().items():
            if matches(request):
                interrupt(upstream)

    def claim(self, kind: type[F], request: Request) -> F | None:
        """The first fault of a kind that applies to the request."""
        return next((f for f in self._faults if isinstance(f, kind) and f.claim(request)), None)

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Here, on the connection's own thread, a stuck handshake delays nobody else.
        with self._tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)

    def server_close(self) -> None:
        self.heal()
        self.cut_watches()
        super().server_close()


def _failure_status(code: int) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Failure",
        "code": code,
        "message": "injected by the fault proxy",
    }


class _Handler(BaseHTTPRequestHandler):
    server: FaultProxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        """Each client's connection has one to the API server, which opens when first used."""
        super().setup()
        self._upstream = self.server.upstream.connect()

    def finish(self) -> None:
        self._upstream.close()
        super().finish()

    def _serve(self) -> None:
        request = self._read_request()
        self.server.requests.append(request)
        self._block_on(faults.Hold, request)
        if failure := self.server.claim(faults.Fail, request):
            self._fail(request, failure)
        elif self.server.claim(faults.Expire, request):
            self._expire()
        elif silence := self.server.claim(faults.Silence, request):
            self._start_stream()
            silence.block()
            self.close_connection = True
        else:
            self._forward(request)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:
        """The proxy's list of requests is its log."""

    def _read_request(self) -> Request:
        target = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        return Request(self.command, target.path, dict(parse_qsl(target.query)), headers, body)

    def _block_on(self, kind: type[Fault], request: Request) -> None:
        if fault := self.server.claim(kind, request):
            fault.block()

    def _fail(self, request: Request, failure: faults.Fail) -> None:
        request.record_answer(failure.status)
        body = json.dumps(_failure_status(failure.status)).encode()
        self._reply(failure.status, JSON_HEADERS | failure.headers, body)

    def _expire(self) -> None:
        event = {
            "type": "ERROR",
            "object": _failure_status(HTTPStatus.GONE) | {"reason": "Expired"},
        }
        self._start_stream()
        self._send_chunk(json.dumps(event, separators=(",", ":")).encode() + b"\n")
        self._send_chunk(b"")

    def _forward(self, request: Request) -> None:
        headers = {
            name: value for name, value in request.headers.items() if name in REQUEST_HEADERS
        }
        target = self.path
        if self.server.claim(faults.SmallPages, request):
            target = f"{request.path}?{urlencode(request.query | {'limit': '1'})}"
        self._upstream.request(request.method, target, request.body or None, headers)
        response = self._upstream.getresponse()
        if request.is_watch and response.status == HTTPStatus.OK:
            self._relay_watch(request, response)
        else:
            self._relay_reply(request, response)

    def _relay_reply(self, request: Request, response: HTTPResponse) -> None:
        body = response.read()
        request.record_answer(response.status)
        self._block_on(faults.HoldReply, request)
        if self.server.claim(faults.DropReply, request):
            self.close_connection = True
            return
        if self.server.claim(faults.Truncate, request):
            body = body[: len(body) // 2]
        headers = {k: v for k, v in response.getheaders() if k.lower() in REPLY_HEADERS}
        self._reply(response.status, headers, body)

    def _relay_watch(self, request: Request, response: HTTPResponse) -> None:
        """A cut upstream raises, which drops the client's connection in mid-stream too."""
        self.server.open_watches[request] = self._upstream.sock
        try:
            request.record_answer(response.status)
            self._start_stream()
            while data := response.read1():
                self._block_on(faults.Stall, request)
                self._send_chunk(data)
            self._send_chunk(b"")
        finally:
            del self.server.open_watches[request]

    def _reply(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self._send_head(status, {**headers, "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _start_stream(self) -> None:
        self._send_head(HTTPStatus.OK, JSON_HEADERS | {"Transfer-Encoding": "chunked"})

    def _send_head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
