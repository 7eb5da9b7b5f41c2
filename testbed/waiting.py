"""Waiting on conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

# Only a failing wait lasts this long, so it is sized for a sanitized build on a busy machine.
PATIENCE_SECONDS = 45.0
POLL_SECONDS = 0.05
# A long wait looks less often, and so ends at most this share of its length late.
SLACK = 0.05

T = TypeVar("T")


def wait_until(
    probe: Callable[[], T | None],
    what: str | Callable[[], str],
    *,
    poll_seconds: float | None = None,
) -> T:
    """Return the probe's first true result. A callable `what` can report the last state seen."""
    start = time.monotonic()
    while not (result := probe()):
        waited = time.monotonic() - start
        if waited > PATIENCE_SECONDS:
            raise TimeoutError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(poll_seconds or max(POLL_SECONDS, SLACK * waited))
    return result
