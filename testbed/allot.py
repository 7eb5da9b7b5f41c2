"""Runs one of allot's roles, such as `allot scheduler`."""

import contextlib
import os
import re
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

from testbed import LOOPBACK, REPOSITORY, metrics
from testbed.network import HOST, Command, Network
from testbed.processes import Process, reserve_port

SCHEDULER = "scheduler"
CONTROLLER = "controller"
AGENT = "agent"
OPERATOR = "operator"
DETECTOR = "detector"
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|runtime error:")


def binary() -> Path:
    path = Path(os.environ.get("ALLOT_BIN") or REPOSITORY / "build" / "allot").resolve()
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist: run `make`, or set ALLOT_BIN")
    return path


class Allot(Process):
    """A role that serves its health and metrics on a loopback port."""

    def __init__(
        self,
        log_file: Path,
        *flags: str | Path,
        role: str = SCHEDULER,
        env: Mapping[str, str] | None = None,
        program: Command = (),
        network: Network = HOST,
    ) -> None:
        """`program` takes the place of `allot <role>`."""
        self.role = role
        self.port = reserve_port()
        self._network = network
        program = program or (binary(), role)
        command = (*program, "--listen", f"{LOOPBACK}:{self.port}", *flags)
        super().__init__(network.enter(command), log_file, env)

    def get(self, path: str) -> tuple[int, str]:
        connection = HTTPConnection(LOOPBACK, self.port)
        with contextlib.closing(connection):
            connection.sock = self._network.connect(self.port)
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def status_of(self, path: str) -> int | None:
        """None while nothing listens."""
        try:
            return self.get(path)[0]
        except ConnectionError:
            return None

    def is_ready(self) -> bool:
        return self.status_of("/readyz") == HTTPStatus.OK

    def wait_until_ready(self) -> None:
        self.wait_until(self.is_ready, "allot to be ready")

    def scrape(self) -> metrics.Metrics:
        return metrics.parse(self.get("/metrics")[1])

    def metric(self, name: str, **labels: str) -> float | None:
        """None if there is no such series."""
        return self.scrape().get(metrics.series(name, **labels))

    def has_sanitizer_report(self) -> bool:
        return SANITIZER_REPORT.search(self.log()) is not None
