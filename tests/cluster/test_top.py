"""allot top."""

import contextlib
import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import termios

import pytest

from testbed import hami
from testbed.faults import Fail, match
from testbed.hami import Card
from testbed.manifests import GPU, cards, gpu, node, pod, shared_node
from testbed.rights import READ, Account

from . import busy
from .busy import tenant
from .looking import Looker, tenant_of, wait_for_right
from .scenario import booked_mib

ESCAPE = "\x1b"


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


@pytest.fixture
def shown(cluster):
    busy.create(cluster)
    return Looker(cluster, namespace="ml")


def cards_of(survey):
    return {(n["name"], card["index"]): card for n in survey["nodes"] for card in n["cards"]}


def tenants_of(survey):
    return sorted(each["name"] for card in cards_of(survey).values() for each in card["tenants"])


def test_its_figures_are_the_schedulers(cluster, shown):
    scheduler = cluster.start()
    cluster.create(pod("late", gpu(1000)))
    cluster.wait_until_bound("late")
    cluster.until(lambda: cluster.pod("eval", "ml")["status"].get("conditions"), "a verdict")

    survey = shown.json("top", "-A")

    used = {key: card["memoryMiB"]["used"] for key, card in cards_of(survey).items()}
    assert used == {key: booked_mib(scheduler, *key) for key in used}
    assert survey["total"] == {
        "cards": 5,
        "inUse": 4,
        "unhealthy": 1,
        "memoryMiB": {"capacity": 152000, "used": 81000, "stranded": 24000 + 16000},
        "cores": {"capacity": 500, "used": 275, "stranded": 100},
    }
    assert cards_of(survey)["gpu-1", 2]["tenants"] == [
        {"namespace": "web", "name": "ranker", "queue": "serving", "memoryMiB": 16000, "cores": 100}
    ]
    serving = next(each for each in survey["queues"] if each["name"] == "serving")
    assert serving["allocated"][GPU] == "1550m"
    said = cluster.pod("eval", "ml")["status"]["conditions"][0]["message"]
    assert survey["waiting"] == [
        {"namespace": "ml", "name": "eval", "queue": "research", "reason": said}
    ]


def test_stranded_is_what_no_pod_can_get(cluster):
    spoilt = tenant("spoilt", "closed", 0, 1000, annotations={hami.RECORD: "nonsense"})
    cluster.create(
        *(shared_node(name) for name in ("compute", "memory", "cpu", "closed")),
        shared_node("slots", cards("slots", slots=1)),
        shared_node("cordoned", unschedulable=True),
        shared_node("sick", cards("sick", healthy=False)),
        node("whole", gpu(count=2)),
        tenant("a", "compute", 0, 1000, 100),
        tenant("b", "memory", 0, 16000, 40),
        tenant("c", "cpu", 0, 1000, cpu="63500m"),
        tenant("d", "slots", 0, 1000),
        pod("e", gpu(), nodeName="whole"),
        spoilt,
    )

    found = {
        key: (card["strandedBy"], card["memoryMiB"]["stranded"], card["cores"]["stranded"])
        for key, card in cards_of(Looker(cluster).json("top")).items()
    }

    assert found == {
        ("compute", 0): ("no compute left", 15000, 0),
        ("memory", 0): ("no memory left", 0, 60),
        ("cpu", 0): ("no CPU left", 15000, 100),
        ("slots", 0): ("no slot left", 15000, 100),
        ("closed", 0): ("node closed", 16000, 100),
        ("cordoned", 0): ("node cordoned", 16000, 100),
        ("sick", 0): ("unhealthy", 16000, 100),
        ("whole", 0): (None, 0, 0),
        ("whole", 1): (None, 0, 0),
    }
    cluster.start()
    cluster.refuse(pod("tiny", gpu(1) | {"cpu": 1}), "0/8 nodes")


def test_it_has_kubectls_habits(cluster, shown):
    everyone = ["chat", "finetune", "notebook", "ranker", "speech"]
    cluster.api.patch("/api/v1/namespaces/web/pods/chat", {"metadata": {"labels": {"a": "b"}}})

    own = shown.json("top")
    assert tenants_of(own) == ["finetune", "notebook"]
    assert cards_of(own)["gpu-1", 1]["otherTenants"] == 1
    assert cards_of(own)["gpu-1", 1]["memoryMiB"]["used"] == 20000
    assert tenants_of(shown.json("top", "-n", "web", "-l", "rack in (b, c),!x")) == ["speech"]
    assert tenants_of(shown.json("top", "pods", "-Al", "a!=b")) == everyone[1:]
    assert tenants_of(json.loads(shown.run("kubectl allot top -A -o json"))) == everyone
    assert "  inUse: 4\n" in shown.text("top", "--context", "testbed", "-o", "yaml")
    assert "elsewhere" in shown.allot("top", "--context", "elsewhere", status=1)[1]


@pytest.mark.parametrize("view", ["", "nodes", "pods"])
def test_no_line_is_wider_than_the_terminal(cluster, view):
    long, hostile = "n" * 60, f"A100 {ESCAPE}[2J\né" + "x" * 70
    cluster.create(
        shared_node(long, [Card(f"GPU-{long}-0", memory_mib=999999999, model=hostile)]),
        tenant("p" * 200, long, 0, 1000),
        pod("q" * 200, gpu(1)),
    )
    looker = Looker(cluster)

    for columns in (40, 60):
        text = looker.text("top", *view.split(), "-o", "wide", COLUMNS=str(columns), LC_ALL="C")
        assert max(map(len, text.splitlines())) == columns
        assert ESCAPE not in text
        assert "\n\n " not in text
        assert text.replace("é", "").isascii()


def test_a_long_name_moves_left_to_stay_whole(cluster):
    name = "a-rather-long-name-for-a-training-job-worker-17"
    cluster.create(shared_node("n"), tenant(name, "n", 0, 1000))

    assert Looker(cluster).text("top", "cards", COLUMNS="80").splitlines()[-1] == name.rjust(80)


@contextlib.contextmanager
def terminal(rows, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    os.set_blocking(ours, False)
    seen = bytearray()

    def read():
        with contextlib.suppress(BlockingIOError):
            seen.extend(os.read(ours, 1 << 16))
        return seen.decode(errors="ignore").replace("\r", "")

    try:
        yield theirs, read
    finally:
        os.close(ours)
        os.close(theirs)


@contextlib.contextmanager
def watching(looker, flags, output, **env):
    command = ["allot", "top", "--watch", *flags.split()]
    with subprocess.Popen(command, env=looker.env | env, stdout=output, stderr=output) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_and_a_page_that_fits(cluster, no_color):
    cluster.create(shared_node("n", cards("n", 8)))

    with terminal(9, 50) as (tty, read), watching(Looker(cluster), "", tty, NO_COLOR=no_color):
        cluster.until(lambda: re.search("more lines do not fit.*\n", read()), "a page")
        page = read().split(f"{ESCAPE}[2J")[-1]

    assert (ESCAPE in page) == (not no_color)
    lines = re.sub(f"{ESCAPE}.*?m", "", page).splitlines()
    assert lines[0] == "Cards    8 on 1 node, 0 in use"
    assert lines[7:] == ["7 more lines do not fit"]
    assert max(map(len, lines)) <= 50


def test_watch_follows_the_cluster_through_an_outage_and_only_reads(cluster):
    proxy = cluster.start_proxy()
    cluster.create(shared_node("n"))
    log = cluster.folder / "top.txt"

    def wait_for(text):
        cluster.until(lambda: text in log.read_text(), lambda: f"{text} in {log.read_text()}")

    with log.open("w") as output, watching(Looker(cluster, via=proxy), "cards", output):
        wait_for(" 0/16000")
        pod_watches = match("GET", "/api/v1/pods", watch=True)
        outage = proxy.inject(Fail(pod_watches, 503))
        proxy.cut_watches(pod_watches)
        wait_for("warning: this may be out of date: cannot read pods: HTTP 503")
        cluster.create(tenant("late", "n", 0, 3000))
        outage.lift()
        wait_for("3000/16000")

    assert log.read_text().count("TENANTS") == 2
    assert proxy.seen(match("(?!GET).*")) == []


def test_it_says_which_rights_it_lacks(cluster):
    cluster.create(shared_node("n"))
    errors = tenant_of(cluster, "default").allot("top", status=1)[1]
    assert "cannot read nodes: HTTP 403" in errors
    assert "`allot why POD` works without" in errors

    account = Account("onlooker", {"nodes": READ, "pods": READ})
    onlooker = Looker(cluster, user=cluster.user_of(account))
    wait_for_right(cluster, account.user, "nodes")
    text, errors = onlooker.allot("top")
    assert "0/16000" in text
    assert "this leaves out what you may not list: resourcequotas, " in errors
