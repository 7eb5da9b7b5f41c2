"""Where a process runs and sockets are made: on this host, or in a network namespace of our own."""

import contextlib
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from testbed import LOOPBACK, REPOSITORY
from testbed.programs import TierUnavailableError
from testbed.tunnel import splice
from testbed.waiting import PATIENCE_SECONDS

# Reserved for documentation. It exists only inside the namespace, which has no way out.
OUTER_ADDRESS = "192.0.2.1"
TOOLS = ("unshare", "nsenter", "ip")
SET_UP = f'ip link set lo up && ip address add {OUTER_ADDRESS}/32 dev lo && exec "$@"'

Command = Sequence[str | Path]


class Network:
    """This host's."""

    def new_socket(self) -> socket.socket:
        return socket.socket()

    def enter(self, command: Command) -> Command:
        return command

    def connect(self, port: int, host: str = LOOPBACK) -> socket.socket:
        """The peer sees `host` as our address too."""
        connection = self.new_socket()
        try:
            connection.settimeout(PATIENCE_SECONDS)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.connect((host, port))
        except OSError:
            connection.close()
            raise
        return connection


HOST = Network()


class _Namespace(Network):
    """A socket stays in the namespace where it was made, so a keeper in there hands them out."""

    def __init__(self, keeper_pid: int, channel: socket.socket) -> None:
        self._keeper_pid = keeper_pid
        self._channel = channel

    def new_socket(self) -> socket.socket:
        self._channel.send(b"?")
        _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise ConnectionResetError("the keeper of the namespace has exited")
        return socket.socket(fileno=descriptors[0])

    def enter(self, command: Command) -> Command:
        target = f"--target={self._keeper_pid}"
        return ["nsenter", target, "--user", "--net", "--preserve-credentials", *command]


@contextlib.contextmanager
def private_network(host_port: int) -> Iterator[Network]:
    """A namespace with loopback and `OUTER_ADDRESS`. One loopback port leads to the host's."""
    if not all(map(shutil.which, TOOLS)):
        raise _unavailable(f"it needs {', '.join(TOOLS)}")
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", SET_UP, "sh"]
    command += [sys.executable, "-m", __name__]
    ours, theirs = socket.socketpair()
    with theirs:
        keeper = subprocess.Popen(
            command, stdin=theirs.fileno(), stderr=subprocess.PIPE, cwd=REPOSITORY
        )
    with keeper, ours:  # The keeper exits when its input closes.
        network = _Namespace(keeper.pid, ours)
        try:
            listener = network.new_socket()
        except ConnectionError:
            raise _unavailable(keeper.communicate()[1].decode().strip()) from None
        with relay(listener, (LOOPBACK, host_port), host_port):
            yield network


@contextlib.contextmanager
def relay(listener: socket.socket, address: tuple[str, int], host_port: int) -> Iterator[None]:
    """Takes over a new socket, and leads all who call it at `address` to a loopback port."""
    with listener:
        listener.bind(address)
        listener.listen()
        threading.Thread(target=_relay_all, args=[listener, host_port], daemon=True).start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def _unavailable(why: str) -> TierUnavailableError:
    return TierUnavailableError(
        f"the tier with peers off loopback cannot run: {why}. "
        "Install util-linux and iproute2, and allow unprivileged user namespaces."
    )


def _relay_all(listener: socket.socket, host_port: int) -> None:
    with contextlib.suppress(OSError):
        while True:
            inner, _ = listener.accept()
            threading.Thread(target=_relay, args=[inner, host_port], daemon=True).start()


def _relay(inner: socket.socket, host_port: int) -> None:
    with contextlib.suppress(OSError), inner, HOST.connect(host_port) as outer:
        splice(inner, outer)


def _keep() -> None:
    with socket.socket(fileno=sys.stdin.fileno()) as channel:
        while channel.recv(1):
            with socket.socket() as made:
                socket.send_fds(channel, [b"!"], [made.fileno()])


if __name__ == "__main__":
    _keep()
