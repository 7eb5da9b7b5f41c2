"""One request to the fault proxy and the way to answer it, whichever protocol carries them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl, urlsplit

from testbed.faults import Request


class Exchange(ABC):
    """An answer left unfinished is cut off. Sending raises OSError if the client has gone."""

    protocol: str

    def __init__(self, method: str, target: str, headers: dict[str, str], body: bytes) -> None:
        parts = urlsplit(target)
        query = dict(parse_qsl(parts.query))
        self.request = Request(method, parts.path, query, headers, body, self.protocol)
        self.target = target
        self.has_ended = False

    @abstractmethod
    def begin(self, status: int, headers: Mapping[str, str]) -> None: ...

    @abstractmethod
    def send(self, data: bytes) -> None: ...

    @abstractmethod
    def end(self) -> None: ...

    def reply(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self.begin(status, headers)
        self.send(body)
        self.end()


Serve = Callable[[Exchange], None]
