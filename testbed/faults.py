"""The requests that the fault proxy sees, and the faults it can apply to them."""

import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from testbed import Json


@dataclass(eq=False)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)  # With lower-case names.
    body: bytes
    protocol: str  # As ALPN names it.
    received_at: float = field(default_factory=time.monotonic)
    answered_at: float | None = None
    status: int | None = None  # Set once the answer is known, whether or not the client gets it.

    @property
    def is_watch(self) -> bool:
        return self.query.get("watch") in ("true", "1")

    @property
    def token(self) -> str:
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    def json(self) -> Json:
        document: Json = json.loads(self.body)
        return document

    def record_answer(self, status: int) -> None:
        self.answered_at = time.monotonic()
        self.status = status


Matcher = Callable[[Request], bool]


def match(method: str = ".*", path: str = ".*", *, watch: bool | None = None) -> Matcher:
    """Match requests by regular expressions for the whole method and the whole path."""

    def matches(request: Request) -> bool:
        return (
            re.fullmatch(method, request.method) is not None
            and re.fullmatch(path, request.path) is not None
            and watch in (None, request.is_watch)
        )

    return matches


class Fault:
    """Applies to matching requests until it is lifted, or has applied `times` times."""

    def __init__(self, matches: Matcher, *, times: int | None = None) -> None:
        self.hits: list[Request] = []
        self._matches = matches
        self._times = times
        self._lock = threading.Lock()
        self._lifted = threading.Event()

    def lift(self) -> None:
        self._lifted.set()

    def claim(self, request: Request) -> bool:
        with self._lock:
            if self._lifted.is_set() or len(self.hits) == self._times or not self._matches(request):
                return False
            self.hits.append(request)
            return True

    def block(self) -> None:
        self._lifted.wait()


class Hold(Fault):
    """Keeps the request until lifted, then forwards it, even if its client has gone."""


class Delay(Hold):
    """Keeps the request for a while."""

    def __init__(self, matches: Matcher, seconds: float, *, times: int | None = None) -> None:
        super().__init__(matches, times=times)
        self._seconds = seconds

    def block(self) -> None:
        self._lifted.wait(self._seconds)


class Fail(Fault):
    """Answers with an error, without forwarding."""

    def __init__(
        self,
        matches: Matcher,
        status: int,
        *,
        retry_after: int | None = None,
        times: int | None = None,
    ) -> None:
        super().__init__(matches, times=times)
        self.status = status
        self.headers = {} if retry_after is None else {"Retry-After": str(retry_after)}


class HoldReply(Fault):
    """Forwards the request at once and keeps the reply, which grows stale, until lifted."""


class DropReply(Fault):
    """Forwards the request, then resets its stream, or over HTTP/1.1 closes its connection."""


class Truncate(Fault):
    """Passes on half of the reply's body, framed as if that were all of it."""


class SmallPages(Fault):
    """Asks for a list one object at a time, whatever limit the client has set."""


class Expire(Fault):
    """Ends a watch as the API server ends one that starts too far back: with an ERROR event."""


class Stall(Fault):
    """Keeps back the events of watches, those already open included, until lifted."""


class Silence(Fault):
    """Accepts a watch, then neither sends on it nor closes it until lifted."""
