"""The limits on requests and connections. The tests share one cluster, and most one extender."""

import contextlib
import re
import select
import signal
from http import HTTPStatus

import pytest

from testbed.allot import binary
from testbed.extender_client import bind_order
from testbed.hami_plugin import LOCK
from testbed.manifests import cards, gpu, pod, shared_node

from .guests import guest, start_extender, submit
from .locks import lock_for, plugin_node
from .scenario import scenario

BODY_BYTES_MAX = 128 << 20
HEADER_BYTES_MAX = 16 << 10
DEPTH_MAX = 200
VALUES_MAX = 10_000_000
OPEN_FILES = 256
PLACES = OPEN_FILES // 8


@pytest.fixture(scope="module")
def cluster(plane, tmp_path_factory):
    with scenario(plane, tmp_path_factory.mktemp("limits")) as shared:
        yield shared


@pytest.fixture(scope="module")
def client(cluster):
    return start_extender(cluster)[1]


@pytest.fixture(scope="module", autouse=True)
def dawdlers(client):
    """Unfinished requests. Every test is served past them, while their time runs out."""
    beginnings = [
        b"",
        b"POST /filter HTTP/1.1\r\nX-Slow: ",
        b"POST /filter HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n",
    ]
    with contextlib.ExitStack() as cleanup:
        connections = [cleanup.enter_context(client.connect()) for _ in beginnings]
        for connection, beginning in zip(connections, beginnings, strict=True):
            connection.sendall(beginning)
        yield connections


def is_closed(connection):
    """The server sends these nothing else."""
    return bool(select.select([connection], [], [], 0)[0])


def with_padding(padding):
    return b'{"Pod":{},"NodeNames":[],"Padding":%b}' % padding


def test_body_may_be_as_large_as_the_limit(client):
    body = with_padding(b"0").ljust(BODY_BYTES_MAX)

    assert client.request("/filter", body).status == HTTPStatus.OK
    too_large = client.announce("/filter", BODY_BYTES_MAX + 1)
    assert too_large.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE


def test_headers_are_limited(client):
    def status(length):
        return client.request("/version", headers={"X-Padding": "x" * length}).status

    assert status(HEADER_BYTES_MAX - 200) == HTTPStatus.OK
    assert status(HEADER_BYTES_MAX) == HTTPStatus.BAD_REQUEST


def test_nesting_is_limited(client):
    def status(depth):
        return client.request("/filter", with_padding(b"[" * depth + b"]" * depth)).status

    assert status(DEPTH_MAX - 1) == HTTPStatus.OK  # The body's own mapping is a level too.
    assert status(DEPTH_MAX) == HTTPStatus.BAD_REQUEST


def test_count_of_values_is_limited(client):
    reply = client.request("/filter", with_padding(b"[%b0]" % (b"0," * VALUES_MAX)))

    assert reply.status == HTTPStatus.BAD_REQUEST


def test_list_of_5000_nodes_is_judged(client):
    images = [
        {"names": [f"image-{i}@sha256:{i:064}", f"image-{i}:1"], "sizeBytes": i} for i in range(50)
    ]
    nodes = [shared_node(f"n{index}", cards(f"n{index}", 8)) for index in range(4999)]
    nodes.append(shared_node("large", cards("large", memory_mib=80000)))
    for each in nodes:
        each["status"]["images"] = images

    assert client.filter_objects(guest("p", gpu(40000)), *nodes)["Nodes"]["items"] == nodes[-1:]


def test_client_that_takes_no_answer_stalls_no_one(client):
    names = [f"{index:0200}" for index in range(50_000)]  # More than the sockets can buffer.

    with client.begin("filter", {"Pod": guest("p"), "NodeNames": names}) as call:
        assert client.filter(guest("p"), "n")["NodeNames"] == ["n"]
        assert call.reply().json()["NodeNames"] == names


def start_with_few_files(cluster, *flags):
    program = ["prlimit", f"--nofile={OPEN_FILES}", binary(), "scheduler"]
    return start_extender(cluster, *flags, program=program)


def test_longest_idle_connection_gives_way(cluster):
    _, client = start_with_few_files(cluster)

    with contextlib.ExitStack() as cleanup:
        idlers = [cleanup.enter_context(client.connect()) for _ in range(OPEN_FILES)]

        assert client.filter(guest("p"), "n")["NodeNames"] == ["n"]
        kept = PLACES - 1  # The call took a place too.
        assert [each for each in idlers if not is_closed(each)] == idlers[-kept:]


def test_calls_that_wait_cannot_take_every_connection(cluster):
    cluster.create(pod("stranger"))  # First, or the extenders that run may clear its lock.
    cluster.create(plugin_node("locked", annotations={LOCK: lock_for("stranger")}))
    order = bind_order(submit(cluster, "waiting", gpu(1000)), "locked")
    allot, client = start_with_few_files(cluster, "--node-lock-retry-timeout", "1h")

    with contextlib.ExitStack() as cleanup:
        calls = [cleanup.enter_context(client.begin("bind", order)) for _ in range(2 * PLACES)]
        allot.send(signal.SIGSTOP)  # So that it accepts all the probes before it reads from any.
        probes = [cleanup.enter_context(client.send("/healthz")) for _ in range(PLACES // 8)]
        allot.send(signal.SIGCONT)

        assert {probe.reply().status for probe in probes} == {HTTPStatus.OK}
        with pytest.raises(ConnectionError):
            calls[0].reply()
        cluster.annotate_node("locked", {LOCK: None})
        assert {call.reply().json()["Error"] for call in calls[-PLACES // 2 :]} == {""}


def test_chunked_and_pipelined_requests_are_answered_in_turn(client):
    body = with_padding(b"0")
    chunked = b"POST /filter HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    chunked += b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)

    with client.connect() as connection, connection.makefile("rb") as answers:
        connection.sendall(chunked + b"GET /version HTTP/1.1\r\nConnection: close\r\n\r\n")

        assert re.fullmatch(rb'HTTP.*"Error":""}HTTP.*0\.1\.0', answers.read(), re.DOTALL)


def test_unfinished_request_is_cut_off_however_steadily_it_trickles(cluster, dawdlers):
    _, *talkers = dawdlers

    def trickle():
        for connection in talkers:
            with contextlib.suppress(ConnectionError):
                connection.sendall(b"x")
        return all(map(is_closed, dawdlers))

    cluster.until(trickle, "the connections to be closed")
