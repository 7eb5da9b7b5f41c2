"""Opening and closing queues with Commands."""

import pytest

from testbed import volcano
from testbed.commands import allot
from testbed.faults import Stall, match
from testbed.jobs import command, job
from testbed.volcano import pod_group, queue

BY_PARENT = "volcano.sh/closed-by-parent"


@pytest.fixture
def cluster(job_cluster):
    return job_cluster


def stored(cluster, name):
    return cluster.api.get(volcano.queue_path(name))


def wait_for_states(cluster, **states):
    """And until every Command has been dealt with."""

    def seen():
        left = cluster.api.items(volcano.COMMANDS)
        return left, {name: stored(cluster, name).get("status", {}).get("state") for name in states}

    cluster.until_equal(seen, ([], states))


def test_a_closed_queue_drains_and_holds_new_jobs_until_it_opens(cluster):
    cluster.start_controller()
    cluster.create(queue("q"), pod_group("g", queue="q"))
    wait_for_states(cluster, q="Open")
    cluster.until_equal(lambda: stored(cluster, "q")["spec"].get("parent"), "root")

    cluster.command_queue("q", "CloseQueue")
    wait_for_states(cluster, q="Closing")
    cluster.api.delete(volcano.pod_group_path("g"))
    wait_for_states(cluster, q="Closed")

    cluster.create(job("j", queue="q"))
    assert cluster.wait_for_job("j", "Pending")["status"]["state"]["reason"] == "QueueNotOpen"
    assert cluster.job_group("j") is None
    cluster.command_queue("q", "OpenQueue")
    wait_for_states(cluster, q="Open")
    cluster.until(lambda: cluster.job_group("j"), "the Job's PodGroup")


def test_descendants_close_with_their_parent_and_only_those_reopen_with_it(cluster):
    children = (queue(name, parent="org") for name in ("team", "before", "during"))
    cluster.create(queue("root"), queue("org"), *children, queue("leaf", parent="team"))
    cluster.start_controller()
    cluster.command_queue("before", "CloseQueue")
    wait_for_states(cluster, before="Closed", org="Open")

    cluster.command_queue("org", "CloseQueue")
    wait_for_states(cluster, org="Closed", team="Closed", leaf="Closed", during="Closed")
    assert stored(cluster, "leaf")["metadata"]["annotations"][BY_PARENT] == "true"
    cluster.command_queue("during", "CloseQueue")
    for name, action in (("team", "OpenQueue"), ("root", "CloseQueue"), ("org", "AbortJob")):
        cluster.command_queue(name, action)
        cluster.wait_for_event(name, "CommandIgnored")
    wait_for_states(cluster, root="Open", org="Closed", team="Closed")

    cluster.command_queue("org", "OpenQueue")
    wait_for_states(cluster, org="Open", team="Open", leaf="Open", before="Closed", during="Closed")


def test_commands_that_waited_are_obeyed_in_order_and_only_by_their_target(cluster):
    earlier = cluster.api.create(queue("reborn"))
    cluster.api.delete(volcano.queue_path("reborn"))
    cluster.create(queue("a"), queue("b"), queue("reborn"), command("CloseQueue", earlier))
    for name, action in (("a", "Close"), ("b", "Open"), ("a", "Open"), ("b", "Close")):
        cluster.command_queue(name, f"{action}Queue")

    cluster.start_controller()

    wait_for_states(cluster, a="Open", b="Closed", reborn="Open")


def test_a_command_that_outruns_its_queue_is_not_lost(cluster):
    proxy = cluster.start_proxy()
    cluster.start_controller(via=proxy)
    reads = match("GET", volcano.queue_path("q"))
    proxy.inject(Stall(match("GET", volcano.QUEUES, watch=True)))

    allot("queue", "create", "q", "-S", "Closed", "--kubeconfig", cluster.kubeconfig())
    cluster.until(lambda: proxy.seen(reads), "the controller to look for the queue")
    proxy.heal()

    wait_for_states(cluster, q="Closed")
