"""The fault proxy's HTTP/2. An answer is cut off by resetting its stream, so others go on."""

import contextlib
import select
import ssl
import threading
from collections.abc import Iterator, Mapping
from http.client import HTTPException

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import ProtocolError

from testbed.exchange import Exchange, Serve
from testbed.tunnel import BUFFER_BYTES

ALPN = "h2"


class Connection:
    """One thread reads, and each stream has another, as faults block."""

    def __init__(self, client: ssl.SSLSocket, serve: Serve) -> None:
        self._client = client
        self._serve = serve
        self._session = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        self._arriving: dict[int, tuple[dict[str, str], bytearray]] = {}
        self._is_open = True
        self.news = threading.Condition()  # Its lock guards the session and the TLS state.

    def run(self) -> None:
        readable = select.poll()
        readable.register(self._client, select.POLLIN)
        try:
            with self.session() as session:
                session.initiate_connection()
            while self._is_open:
                readable.poll()
                self._receive()
        finally:
            with self.news:
                self._is_open = False
                self.news.notify_all()

    @contextlib.contextmanager
    def session(self) -> Iterator[H2Connection]:
        """Lends the session, and then sends what it has to say."""
        with self.news:
            if not self._is_open:
                raise ConnectionError("the client has gone")
            try:
                yield self._session
            except ProtocolError as error:
                raise ConnectionError("the client has given up") from error
            self._client.sendall(self._session.data_to_send())

    def _receive(self) -> None:
        with self.session() as session:
            for event in session.receive_data(self._read()):
                self._take(event)
            self.news.notify_all()

    def _read(self) -> bytes:
        """It holds the lock, so it must not wait for the rest of a TLS record."""
        self._client.setblocking(False)
        try:
            data = self._client.recv(BUFFER_BYTES)
        except ssl.SSLWantReadError:
            return b""
        finally:
            self._client.setblocking(True)
        self._is_open = bool(data)
        return data

    def _take(self, event: events.Event) -> None:
        if isinstance(event, events.RequestReceived):
            self._arriving[event.stream_id] = dict(event.headers), bytearray()
        elif isinstance(event, events.DataReceived):
            self._arriving[event.stream_id][1].extend(event.data)
            self._session.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, events.StreamEnded):
            headers, body = self._arriving.pop(event.stream_id)
            stream = _Stream(self, event.stream_id, headers, bytes(body))
            threading.Thread(target=self._serve_stream, args=[stream], daemon=True).start()

    def _serve_stream(self, stream: "_Stream") -> None:
        with contextlib.suppress(OSError, HTTPException):
            self._serve(stream)
        if not stream.has_ended:
            with contextlib.suppress(OSError), self.session() as session:
                session.reset_stream(stream.number, ErrorCodes.INTERNAL_ERROR)


class _Stream(Exchange):
    protocol = ALPN

    def __init__(
        self, connection: Connection, number: int, headers: dict[str, str], body: bytes
    ) -> None:
        super().__init__(headers[":method"], headers[":path"], headers, body)
        self.number = number
        self._connection = connection

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        with self._connection.session() as session:
            session.send_headers(self.number, [(":status", f"{status:d}"), *headers.items()])

    def send(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            with self._connection.session() as session:
                window = session.local_flow_control_window(self.number)
                if room := min(window, session.max_outbound_frame_size):
                    session.send_data(self.number, bytes(left[:room]))
                    left = left[room:]
                else:
                    self._connection.news.wait()

    def end(self) -> None:
        with self._connection.session() as session:
            # end_stream() would raise KeyError for a stream that the client has reset.
            session.send_data(self.number, b"", end_stream=True)
        self.has_ended = True
