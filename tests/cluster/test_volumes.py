"""Claims are bound before their pods, with Kubernetes' own volume controllers at work.

The tests play the external provisioner.
"""

from http import HTTPStatus

import pytest

from testbed import storage
from testbed.api import collection_path, object_path
from testbed.control_plane import VOLUME_CONTROLLERS, control_plane
from testbed.faults import DropReply, Fail
from testbed.manifests import gpu, node, pod, shared_node
from testbed.storage import SELECTED_NODE, claim, storage_class, uses, volume
from testbed.watch import Recorder

from .scenario import booked_mib, node_of, nominated_node_of
from .traffic import VOLUME_WRITES

LOCAL, DYNAMIC = "local", "dynamic"
WAITING = "WaitingForVolumes"
NOT_READY = "ClaimNotReady"


@pytest.fixture(scope="module")
def plane():
    """A control plane of their own keeps the controllers away from other tests."""
    with control_plane() as running:
        running.start_controller_manager(VOLUME_CONTROLLERS)
        yield running


@pytest.fixture(autouse=True)
def _classes(cluster):
    cluster.create(storage_class(LOCAL, storage.NO_PROVISIONER), storage_class(DYNAMIC))


def current(cluster, manifest):
    return cluster.api.get(object_path(manifest))


def wait_for_phase(cluster, manifest, phase):
    cluster.until_equal(lambda: current(cluster, manifest)["status"]["phase"], phase)


def offer(cluster, *volumes):
    """A volume can be matched only once the binder has called it Available."""
    cluster.create(*volumes)
    for each in volumes:
        wait_for_phase(cluster, each, "Available")


def create_bound_claim(cluster, name, host=None, **spec):
    cluster.create(volume(name, node=host, **spec), claim(name, volumeName=name, **spec))
    wait_for_phase(cluster, claim(name), "Bound")


def volume_of(cluster, claim_name):
    return current(cluster, claim(claim_name))["spec"].get("volumeName")


def selected_node(cluster, claim_name):
    return current(cluster, claim(claim_name))["metadata"].get("annotations", {}).get(SELECTED_NODE)


def wait_for_selected_node(cluster, claim_name):
    return cluster.until(lambda: selected_node(cluster, claim_name), f"a node for {claim_name}")


def provision(cluster, claim_name):
    """Make a volume on the node that the scheduler selects, and return that node."""
    host = wait_for_selected_node(cluster, claim_name)
    uid = current(cluster, claim(claim_name))["metadata"]["uid"]
    reference = storage.claim_reference(claim_name) | {"uid": uid}
    cluster.create(volume(f"for-{claim_name}", DYNAMIC, node=host, claimRef=reference))
    return host


# Volumes that exist


def test_claim_gets_the_smallest_volume_that_fits_before_its_pod_is_bound(cluster):
    cluster.create(node("a"), node("b"), claim("data", LOCAL, gib=2))
    offer(cluster, *(volume(f"size-{gib}", LOCAL, gib, node="b") for gib in (8, 1, 3, 5)))
    cluster.start()

    with Recorder(cluster.api, collection_path(claim("data"))) as claims:
        placed = cluster.place(pod("p", volumes=uses("data")))
        history = claims.history()

    assert node_of(placed) == "b"
    assert volume_of(cluster, "data") == "size-3"
    claim_bound = next(each for each in history if each.object["spec"].get("volumeName"))
    pod_bound = next(each for each in cluster.pod_recorder.history() if node_of(each.object))
    assert claim_bound.version < pod_bound.version


def test_pods_that_arrive_together_never_get_the_same_volume(cluster):
    hosts = {"v0": "a", "v1": "a", "v2": "b"}
    names = [f"p{index}" for index in range(len(hosts) + 1)]
    cluster.create(node("a"), node("b"), *(claim(name, LOCAL) for name in names))
    offer(cluster, *(volume(name, LOCAL, node=host) for name, host in hosts.items()))
    cluster.create(*(pod(name, volumes=uses(name)) for name in names))
    cluster.start()

    cluster.until_equal(lambda: len(cluster.bound_pods()), len(hosts))

    placed = {each["metadata"]["name"]: node_of(each) for each in cluster.bound_pods()}
    assert {volume_of(cluster, name): host for name, host in placed.items()} == hosts
    (last,) = set(names) - set(placed)
    cluster.wait_until_refused(last, "volume")
    cluster.create(volume("late", LOCAL, node="b"))
    assert node_of(cluster.wait_until_bound(last)) == "b"


def test_pod_is_retried_when_its_claim_appears(cluster):
    cluster.create(node("a"), node("b"))
    cluster.start()
    cluster.refuse(pod("p", volumes=uses("awaited")), "awaited", reason=NOT_READY)

    create_bound_claim(cluster, "awaited", "b")

    assert node_of(cluster.wait_until_bound("p")) == "b"


def test_pod_waits_for_the_binder_to_bind_an_immediate_claim(cluster, one_node):
    cluster.create(claim("eager"))
    cluster.start()
    cluster.refuse(pod("p", volumes=uses("eager")), "eager", reason=NOT_READY)

    cluster.create(volume("v"))

    cluster.wait_until_bound("p")


def test_claim_that_is_being_deleted_takes_no_new_pod(cluster, one_node):
    create_bound_claim(cluster, "doomed")
    cluster.api.patch(object_path(claim("doomed")), {"metadata": {"finalizers": ["a.example/b"]}})
    cluster.api.delete(object_path(claim("doomed")))
    cluster.start()

    cluster.refuse(pod("p", volumes=uses("doomed")), "doomed", reason=NOT_READY)


def test_read_write_once_pod_claim_passes_to_the_next_pod_when_the_first_leaves(cluster):
    cluster.create(node("a"), node("b"))
    create_bound_claim(cluster, "solo", accessModes=["ReadWriteOncePod"])
    cluster.start()
    cluster.place(pod("first", volumes=uses("solo")))
    cluster.refuse(pod("second", volumes=uses("solo")), "solo", reason=NOT_READY)

    cluster.delete_pod("first")

    cluster.wait_until_bound("second")


def test_attach_limit_counts_a_volume_once_and_frees_it_with_its_last_pod(cluster, one_node):
    cluster.create(storage.csi_node("n", {storage.DRIVER: 1}))
    create_bound_claim(cluster, "one")
    create_bound_claim(cluster, "two")
    cluster.start()
    cluster.place(pod("first", volumes=uses("one")))
    cluster.place(pod("sharer", volumes=uses("one")))
    cluster.refuse(pod("other", volumes=uses("two")), "volume")

    cluster.delete_pod("first")
    cluster.place_canary()
    assert node_of(cluster.pod("other")) is None

    cluster.delete_pod("sharer")
    cluster.wait_until_bound("other")


# Volumes that are provisioned


def test_pod_follows_its_volume_to_the_selected_node(cluster):
    cluster.create(node("a"), node("b"), claim("data", DYNAMIC))
    cluster.start()
    cluster.create(pod("p", volumes=uses("data")))
    nominated = cluster.wait_until_nominated("p", WAITING)

    assert provision(cluster, "data") == nominated

    assert node_of(cluster.wait_until_bound("p")) == nominated


@pytest.mark.parametrize("killed", [False, True], ids=["running", "killed"])
def test_pod_keeps_its_room_for_a_slow_provisioner_and_holds_up_nobody(cluster, killed):
    cluster.create(shared_node("n"), claim("data", DYNAMIC))
    allot = cluster.start()
    # It is older than the waiting pod, so only the hold can keep it from the card.
    cluster.create(pod("rival", gpu(10000), schedulingGates=[{"name": "example.com/later"}]))
    cluster.create(pod("slow", gpu(10000), volumes=uses("data")))
    cluster.wait_until_nominated("slow", WAITING)
    wait_for_selected_node(cluster, "data")
    cluster.remove_gates("rival")
    if killed:
        allot = cluster.restart(allot)

    cluster.wait_until_refused("rival")
    cluster.place(pod("small", gpu(6000)))
    cluster.wait_for_metric(allot, 2, "allot_pods", state="waiting")
    assert booked_mib(allot, "n") == 6000

    provision(cluster, "data")
    cluster.wait_until_bound("slow")


def test_provisioner_that_gives_up_is_offered_another_node(cluster):
    cluster.create(node("a"), node("b"), claim("data", DYNAMIC), storage.csi_driver())
    cluster.create(storage.capacity(DYNAMIC, "a", gib=1), pod("p", volumes=uses("data")))
    cluster.start()
    assert wait_for_selected_node(cluster, "data") == "a"

    cluster.api.delete(object_path(storage.capacity(DYNAMIC, "a", gib=1)))
    cluster.create(storage.capacity(DYNAMIC, "b", gib=1))

    def give_up_on_a():
        """The scheduler may choose it again until it has seen the new capacities."""
        if (host := selected_node(cluster, "data")) == "a":
            changes = {"metadata": {"annotations": {SELECTED_NODE: None}}}
            cluster.api.patch(object_path(claim("data")), changes)
        return host == "b"

    cluster.until(give_up_on_a, "the other node to be selected")
    provision(cluster, "data")
    assert node_of(cluster.wait_until_bound("p")) == "b"


def test_pod_waits_until_a_node_reports_enough_capacity(cluster):
    cluster.create(node("a"), node("b"), claim("data", DYNAMIC, gib=5), storage.csi_driver())
    cluster.create(*(storage.capacity(DYNAMIC, host, gib=4) for host in "ab"))
    cluster.start()
    cluster.refuse(pod("p", volumes=uses("data")), "volume")
    assert selected_node(cluster, "data") is None

    cluster.api.patch(object_path(storage.capacity(DYNAMIC, "b", gib=4)), {"capacity": "5Gi"})

    assert wait_for_selected_node(cluster, "data") == "b"


def test_pods_that_share_a_claim_agree_on_its_node(cluster):
    cluster.create(node("a"), node("b"), claim("data", DYNAMIC))
    cluster.create(*(pod(name, volumes=uses("data")) for name in ("first", "second")))
    cluster.start()
    for name in ("first", "second"):
        cluster.wait_until_nominated(name, WAITING)

    host = provision(cluster, "data")

    for name in ("first", "second"):
        assert node_of(cluster.wait_until_bound(name)) == host
        assert set(map(nominated_node_of, cluster.versions_of(name))) <= {None, host}


def test_generic_ephemeral_volume_is_provisioned_for_its_pod(cluster):
    cluster.create(node("a"), node("b"))
    cluster.start()
    cluster.create(pod("p", volumes=[storage.ephemeral(claim("template", DYNAMIC))]))
    cluster.wait_until_nominated("p", WAITING)

    host = provision(cluster, storage.ephemeral_claim_name("p"))

    assert node_of(cluster.wait_until_bound("p")) == host


def test_ephemeral_volume_does_not_take_a_claim_that_only_has_its_name(cluster, one_node):
    name = storage.ephemeral_claim_name("p")
    create_bound_claim(cluster, name)
    cluster.start()

    cluster.refuse(pod("p", volumes=[storage.ephemeral(claim("template"))]), name, reason=NOT_READY)


# Writes that fail

WRITE_FAULTS = {
    "error": lambda: Fail(VOLUME_WRITES, HTTPStatus.INTERNAL_SERVER_ERROR, times=2),
    "conflict": lambda: Fail(VOLUME_WRITES, HTTPStatus.CONFLICT, times=1),
    "lost-reply": lambda: DropReply(VOLUME_WRITES, times=1),
}


@pytest.mark.parametrize("fault_name", WRITE_FAULTS)
@pytest.mark.parametrize("class_name", [LOCAL, DYNAMIC])
def test_pod_is_bound_in_spite_of_a_failed_volume_write(cluster, proxy, class_name, fault_name):
    cluster.create(node("n"), claim("data", class_name))
    offer(cluster, volume("v", LOCAL, node="n"))
    fault = proxy.inject(WRITE_FAULTS[fault_name]())
    cluster.start(via=proxy)

    cluster.create(pod("p", volumes=uses("data")))
    if class_name == DYNAMIC:
        provision(cluster, "data")

    cluster.wait_until_bound("p")
    cluster.wait_for_hits(fault)
    assert all(write.json()["metadata"]["resourceVersion"] for write in proxy.seen(VOLUME_WRITES))


def test_capacity_taken_by_its_own_volume_does_not_cost_a_pod_its_room(cluster):
    capacity = storage.capacity(DYNAMIC, "n", 10)
    cluster.create(shared_node("n"), storage.csi_driver(), capacity)
    cluster.create(claim("data", DYNAMIC, 8))
    cluster.start()
    cluster.create(pod("p", gpu(16000), volumes=uses("data")))
    cluster.wait_until_nominated("p", WAITING)

    cluster.api.patch(object_path(capacity), {"capacity": "2Gi"})
    cluster.create(claim("more", DYNAMIC, 8))
    cluster.refuse(pod("witness", volumes=uses("more")), "too little storage")

    cluster.refuse(pod("rival", gpu(16000)))
    assert nominated_node_of(cluster.pod("p")) == "n"
