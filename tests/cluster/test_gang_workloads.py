"""Workloads that are gangs by an annotation, with Kubernetes' own controllers at work."""

import pytest

from testbed.api import object_path
from testbed.control_plane import WORKLOAD_CONTROLLERS, control_plane
from testbed.faults import Stall, match
from testbed.kubelet import SimulatedKubelet
from testbed.manifests import node
from testbed.volcano import workload

from .batch import CARD, card_nodes, cordon_knowingly, empty_workloads
from .scenario import is_terminating, node_of, scheduled_condition
from .traffic import BINDS

REPLICA_SET_WATCHES = match("GET", "/apis/apps/v1/replicasets", watch=True)
REPLICA_SET_READS = match("GET", "/apis/apps/v1/namespaces/default/replicasets/.+")
SOON = ("--gang-repair-timeout", "1s")


@pytest.fixture(scope="module")
def plane():
    """It has none of Volcano's kinds, which these gangs do not need."""
    with control_plane() as running:
        running.start_controller_manager((*WORKLOAD_CONTROLLERS, "statefulset"))
        with SimulatedKubelet(running.api):
            yield running


@pytest.fixture(autouse=True)
def _no_workloads_left(cluster):
    yield
    empty_workloads(cluster.api)


def pods_of(cluster, app="w"):
    pods = cluster.api.items("/api/v1/namespaces/default/pods", labelSelector=f"app={app}")
    return [each for each in pods if not is_terminating(each)]


def running(cluster, app="w"):
    pods = pods_of(cluster, app)
    return sorted(each["metadata"]["name"] for each in pods if each["status"]["phase"] == "Running")


def wait_until_running(cluster, count, app="w"):
    cluster.until_equal(lambda: len(running(cluster, app)), count)
    return running(cluster, app)


def wait_until_one_says(cluster, fragment):
    def messages():
        return [scheduled_condition(each).get("message", "") for each in pods_of(cluster)]

    cluster.until(lambda: any(fragment in each for each in messages()), lambda: f"{messages()}")


def change(cluster, manifest, **spec):
    cluster.api.patch(object_path(manifest), {"spec": spec})


def roll_out(cluster, deployment):
    change(cluster, deployment, template={"metadata": {"labels": {"version": "new"}}})


def outlast_the_timeout(cluster):
    """Another gang is cut short and released. Any whose time began earlier has gone by then."""
    cluster.create(node("spare", {"example.com/seat": 2}))
    cluster.create(workload("ReplicaSet", "witness", 2, {"example.com/seat": 1}))
    lost, _ = wait_until_running(cluster, 2, "witness")
    cordon_knowingly(cluster, "spare")
    cluster.delete_pod(lost)
    wait_until_running(cluster, 0, "witness")
    cluster.place_canary()


@pytest.mark.parametrize(
    "manifest",
    [
        workload("Deployment", "w", 3, CARD),
        workload("StatefulSet", "w", 3, CARD, podManagementPolicy="Parallel"),
        workload("Job", "w", 3, CARD, on_pods=True),
    ],
    ids=lambda manifest: manifest["kind"],
)
def test_workload_starts_whole(cluster, manifest):
    cluster.create(*card_nodes(2))
    cluster.start()

    cluster.create(manifest)

    wait_until_one_says(cluster, "needs room for 3 pods")
    assert cluster.bound_pods() == []
    cluster.create(node("new", CARD))
    wait_until_running(cluster, 3)


def test_no_pod_is_bound_alone_while_the_watch_of_replica_sets_lags(cluster, proxy):
    cluster.create(*card_nodes(2))
    cluster.start(via=proxy)
    lag = proxy.inject(Stall(REPLICA_SET_WATCHES))

    cluster.create(workload("Deployment", "w", 3, CARD))

    cluster.until(lambda: proxy.seen(REPLICA_SET_READS), "the ReplicaSet to be read")
    cluster.place_canary()
    lag.lift()
    wait_until_one_says(cluster, "needs room for 3 pods")
    assert [each for each in proxy.seen(BINDS) if "canary" not in each.path] == []


def test_workload_that_is_no_gang_does_not_wait_for_a_lagging_watch(cluster, proxy):
    cluster.create(*card_nodes(2))
    cluster.start(via=proxy)
    proxy.inject(Stall(REPLICA_SET_WATCHES))

    cluster.create(workload("Deployment", "w", 3, CARD, min_member=1))

    wait_until_running(cluster, 2)


@pytest.mark.parametrize(
    ("min_member", "strategy"),
    [
        (2, {"rollingUpdate": {"maxUnavailable": 2}}),
        (4, {"type": "Recreate"}),
        (4, {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "100%"}}),
    ],
    ids=["in steps", "recreated", "at once"],
)
def test_update_of_a_deployment_that_fills_the_cluster_ends(cluster, min_member, strategy):
    deployment = workload("Deployment", "w", 4, CARD, min_member=min_member, strategy=strategy)
    cluster.create(*card_nodes(4), deployment)
    cluster.start()
    old = set(wait_until_running(cluster, 4))

    roll_out(cluster, deployment)

    cluster.until_equal(lambda: len(set(running(cluster)) - old), 4)


def test_update_in_steps_below_the_minimum_says_why_it_is_stuck(cluster):
    deployment = workload("Deployment", "w", 2, CARD)
    cluster.create(*card_nodes(4), deployment)
    cluster.start()
    wait_until_running(cluster, 2)

    roll_out(cluster, deployment)

    wait_until_one_says(cluster, "maxSurge")


def test_stateful_set_that_makes_its_pods_in_order_says_why_it_is_stuck(cluster):
    cluster.create(*card_nodes(2), workload("StatefulSet", "w", 2, CARD))
    cluster.start()

    wait_until_one_says(cluster, "podManagementPolicy")


def test_stateful_set_is_updated_pod_by_pod_on_the_room_that_it_has(cluster):
    stateful = workload("StatefulSet", "w", 2, CARD, podManagementPolicy="Parallel")
    cluster.create(*card_nodes(2), stateful)
    cluster.start()
    wait_until_running(cluster, 2)
    cluster.create(workload("ReplicaSet", "rival", 1, CARD))

    roll_out(cluster, stateful)

    def updated():
        return [
            each["metadata"]["labels"].get("version") for each in pods_of(cluster) if node_of(each)
        ]

    cluster.until_equal(updated, ["new", "new"])


def test_deployment_scaled_below_its_minimum_frees_room_and_is_not_released(cluster):
    deployment = workload("Deployment", "w", 3, CARD)
    cluster.create(*card_nodes(3), deployment)
    cluster.start(*SOON)
    wait_until_running(cluster, 3)

    change(cluster, deployment, replicas=2)

    kept = wait_until_running(cluster, 2)
    cluster.create(workload("ReplicaSet", "later", 1, CARD))
    wait_until_running(cluster, 1, "later")
    outlast_the_timeout(cluster)
    assert running(cluster) == kept


def test_last_pods_of_a_job_run_although_they_are_fewer_than_its_minimum(cluster):
    job = workload("Job", "w", 2, CARD, completions=3)
    cluster.create(*card_nodes(2), job)
    cluster.start(*SOON)

    for name in wait_until_running(cluster, 2):
        cluster.set_pod_status(name, phase="Succeeded")
        cluster.delete_pod(name)

    (last,) = wait_until_running(cluster, 1)
    outlast_the_timeout(cluster)
    assert running(cluster) == [last]
    cluster.set_pod_status(last, phase="Succeeded")
    cluster.until_equal(lambda: cluster.api.get(object_path(job))["status"].get("succeeded"), 3)
