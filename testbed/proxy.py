"""A TLS proxy in front of the real API server that delays, drops and fails chosen requests."""

import contextlib
import json
import socket
import ssl
import threading
from http import HTTPStatus
from http.client import HTTPResponse, HTTPSConnection
from socketserver import BaseRequestHandler
from typing import Any, TypeVar
from urllib.parse import urlencode

from testbed import Json, faults, http1, http2
from testbed.api import Api
from testbed.certificates import CURVE, KeyPair
from testbed.exchange import Exchange
from testbed.faults import Fault, Matcher, Request
from testbed.serving import LoopbackServer
from testbed.watch import interrupt

# Accept-Encoding is left out, so that faults act on plain JSON.
REQUEST_HEADERS = ("accept", "authorization", "content-type", "user-agent")
REPLY_HEADERS = ("content-type", "retry-after")
JSON_HEADERS = {"Content-Type": "application/json"}

F = TypeVar("F", bound=Fault)


class FaultProxy(LoopbackServer):
    """Speaks HTTP/2 to a client that asks for it, else HTTP/1.1, as the API server does. It passes
    on the client's token and adds no credentials of its own."""

    def __init__(self, upstream: Api, keys: KeyPair) -> None:
        super().__init__(BaseRequestHandler)
        self.upstream = upstream
        self.requests: list[Request] = []
        self.open_watches: dict[Request, socket.socket | None] = {}
        self.cuts: list[Matcher] = []
        self._faults: list[Fault] = []
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(keys.certificate, keys.key)
        self._tls.set_ecdh_curve(CURVE)
        self._tls.set_alpn_protocols([http2.ALPN, http1.ALPN])

    def refuse_http2(self) -> None:
        """As some load balancers do. It applies to new connections."""
        self._tls.set_alpn_protocols([http1.ALPN])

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
        """That includes those which have passed the faults, and await the server's answer."""
        self.cuts.append(matches)
        for request, upstream in self.open_watches.copy().items():
            if matches(request):
                interrupt(upstream)

    def claim(self, kind: type[F], request: Request) -> F | None:
        """The first fault of a kind that applies to the request."""
        return next((f for f in self._faults if isinstance(f, kind) and f.claim(request)), None)

    def finish_request(self, request: Any, client_address: Any) -> None:
        # Here, on the connection's own thread, a stuck handshake delays nobody else.
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with (
            self._tls.wrap_socket(request, server_side=True) as secured,
            contextlib.closing(_Upstreams(self)) as upstreams,
        ):
            if secured.selected_alpn_protocol() == http2.ALPN:
                http2.Connection(secured, upstreams.serve).run()
            else:
                http1.Connection(secured, client_address, self, upstreams.serve)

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


class _Upstreams:
    """The connections to the API server that stand for one of a client's: one for each request in
    flight, so that cutting a watch cuts nothing else."""

    def __init__(self, proxy: FaultProxy) -> None:
        self._proxy = proxy
        self._idle: list[HTTPSConnection] = []
        self._is_closed = False
        self._lock = threading.Lock()

    def serve(self, exchange: Exchange) -> None:
        with self._lock:
            upstream = self._idle.pop() if self._idle else self._proxy.upstream.connect()
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(upstream.close)
            _Relay(self._proxy, exchange, upstream).serve()
            with self._lock:
                if not self._is_closed:
                    self._idle.append(upstream)
                    cleanup.pop_all()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for upstream in self._idle:
                upstream.close()


class _Relay:
    """Takes one request through the faults that apply to it."""

    def __init__(self, proxy: FaultProxy, exchange: Exchange, upstream: HTTPSConnection) -> None:
        self._proxy = proxy
        self._exchange = exchange
        self._request = exchange.request
        self._upstream = upstream
        self._earlier_cuts = len(proxy.cuts)

    def serve(self) -> None:
        self._proxy.requests.append(self._request)
        if hold := self._claim(faults.Hold):
            hold.block()
            self._earlier_cuts = len(self._proxy.cuts)
        if failure := self._claim(faults.Fail):
            self._fail(failure)
        elif self._claim(faults.Expire):
            self._expire()
        elif silence := self._claim(faults.Silence):
            self._exchange.begin(HTTPStatus.OK, JSON_HEADERS)
            silence.block()
        else:
            self._forward()

    def _claim(self, kind: type[F]) -> F | None:
        return self._proxy.claim(kind, self._request)

    def _block_on(self, kind: type[Fault]) -> None:
        if fault := self._claim(kind):
            fault.block()

    def _fail(self, failure: faults.Fail) -> None:
        self._request.record_answer(failure.status)
        body = json.dumps(_failure_status(failure.status)).encode()
        self._exchange.reply(failure.status, JSON_HEADERS | failure.headers, body)

    def _expire(self) -> None:
        event = {
            "type": "ERROR",
            "object": _failure_status(HTTPStatus.GONE) | {"reason": "Expired"},
        }
        self._exchange.begin(HTTPStatus.OK, JSON_HEADERS)
        self._exchange.send(json.dumps(event, separators=(",", ":")).encode() + b"\n")
        self._exchange.end()

    def _forward(self) -> None:
        request, target = self._request, self._exchange.target
        headers = {
            name: value for name, value in request.headers.items() if name in REQUEST_HEADERS
        }
        if self._claim(faults.SmallPages):
            target = f"{request.path}?{urlencode(request.query | {'limit': '1'})}"
        self._upstream.request(request.method, target, request.body or None, headers)
        response = self._upstream.getresponse()
        if request.is_watch and response.status == HTTPStatus.OK:
            self._relay_watch(response)
        else:
            self._relay_reply(response)

    def _relay_reply(self, response: HTTPResponse) -> None:
        body = response.read()
        self._request.record_answer(response.status)
        self._block_on(faults.HoldReply)
        if self._claim(faults.DropReply):
            return
        if self._claim(faults.Truncate):
            body = body[: len(body) // 2]
        headers = {k: v for k, v in response.getheaders() if k.lower() in REPLY_HEADERS}
        self._exchange.reply(response.status, headers, body)

    def _relay_watch(self, response: HTTPResponse) -> None:
        """A cut upstream raises, which leaves the client's answer unfinished too."""
        self._proxy.open_watches[self._request] = self._upstream.sock
        try:
            if any(matches(self._request) for matches in self._proxy.cuts[self._earlier_cuts :]):
                interrupt(self._upstream.sock)
            self._request.record_answer(response.status)
            self._exchange.begin(HTTPStatus.OK, JSON_HEADERS)
            while data := response.read1():
                self._block_on(faults.Stall)
                self._exchange.send(data)
            self._exchange.end()
        finally:
            del self._proxy.open_watches[self._request]
