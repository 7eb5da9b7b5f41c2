"""Which pod goes first, and which nodes it may go to."""

from testbed.api import pod_path
from testbed.manifests import gpu, node, pod, shared_node
from testbed.rules import node_affinity, node_term

from .scenario import node_of

TAINT = {"key": "team", "value": "vision", "effect": "NoSchedule"}


def test_higher_priority_goes_first_whatever_the_order_of_arrival(cluster):
    cluster.create(shared_node("n"))
    for name, priority in {"a-low": 1, "b-high": 300, "c-middle": 20}.items():
        cluster.create(pod(name, gpu(10000), priorityClassName=cluster.priority_class(priority)))
    cluster.start()

    cluster.wait_until_bound("b-high")
    cluster.wait_until_refused("a-low")
    cluster.wait_until_refused("c-middle")

    cluster.delete_pod("b-high")
    cluster.wait_until_bound("c-middle")


def test_gated_pod_is_left_alone_until_its_gate_is_removed(cluster):
    cluster.create(node("n"), pod("gated", schedulingGates=[{"name": "example.com/approval"}]))
    cluster.start()

    cluster.place_canary()
    assert len(cluster.versions_of("gated")) == 1

    cluster.api.patch(pod_path("gated"), {"spec": {"schedulingGates": None}})
    cluster.wait_until_bound("gated")


def test_tainted_node_takes_only_pods_that_tolerate_it(cluster):
    cluster.create(node("n", taints=[TAINT]))
    cluster.start()

    cluster.refuse(pod("stranger"), "tainted team=vision:NoSchedule")
    cluster.place(pod("member", tolerations=[TAINT]))

    cluster.patch_node("n", spec={"taints": None})
    cluster.wait_until_bound("stranger")


def test_waiting_pod_binds_once_it_gains_a_toleration(cluster):
    cluster.create(node("n", taints=[TAINT]))
    cluster.start()
    cluster.refuse(pod("p"), "tainted")

    tolerations = [*cluster.pod("p")["spec"]["tolerations"], TAINT]
    cluster.api.patch(pod_path("p"), {"spec": {"tolerations": tolerations}})

    cluster.wait_until_bound("p")


def test_cordoned_node_takes_no_pod_until_it_is_opened(cluster):
    cluster.create(node("n", unschedulable=True))
    cluster.start()
    cluster.refuse(pod("p"), "cordoned")

    cluster.cordon("n", closed=False)

    cluster.wait_until_bound("p")


def test_node_selector_waits_for_a_node_with_the_label(cluster):
    cluster.create(node("a"), node("b"))
    cluster.start()
    cluster.refuse(pod("p", nodeSelector={"disk": "fast"}), "node selector")

    cluster.patch_node("b", metadata={"labels": {"disk": "fast"}})

    assert node_of(cluster.wait_until_bound("p")) == "b"


def test_required_node_affinity_waits_for_a_matching_node_to_join(cluster):
    cluster.create(node("old", labels={"generation": "3"}))
    cluster.start()
    cluster.refuse(
        pod("p", affinity=node_affinity(node_term("generation", "Gt", "3"))), "node affinity"
    )

    cluster.create(node("new", labels={"generation": "12"}))

    assert node_of(cluster.wait_until_bound("p")) == "new"


def test_scheduler_answers_to_the_names_it_is_given_and_no_other(cluster):
    cluster.create(node("n"), pod("for-allot"))
    cluster.start("--scheduler-name", "volcano", "--scheduler-name", "hami-scheduler")

    cluster.place(pod("for-volcano", schedulerName="volcano"))
    cluster.place(pod("for-hami", schedulerName="hami-scheduler"))

    assert len(cluster.versions_of("for-allot")) == 1
