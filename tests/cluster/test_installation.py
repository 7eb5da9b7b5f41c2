"""allot works with the rights it ships with, and on the oldest Kubernetes it supports."""

from http import HTTPStatus

from testbed import REPOSITORY
from testbed.control_plane import control_plane
from testbed.hami import INVENTORY
from testbed.manifests import gpu, pod, shared_node
from testbed.programs import OLDEST_MINOR

from .scenario import card_ids, scenario
from .traffic import LEASE_WRITES

NAMESPACE = "allot-system"
SERVICE_ACCOUNT = "allot-scheduler"


def exercise_every_kind_of_write(cluster):
    cluster.create(shared_node("n"), shared_node("broken", annotations={INVENTORY: "["}))
    assert card_ids(cluster.place(pod("first", gpu(10000)))) == ["GPU-n-0"]
    cluster.refuse(pod("second", gpu(10000)), "no card with 10000 MiB free")
    cluster.wait_for_event("first", "Scheduled")
    cluster.wait_for_event("second", "FailedScheduling")
    cluster.wait_for_event("broken", "NodeTrouble")


def test_shipped_roles_allow_everything_the_scheduler_does(cluster, proxy):
    for name in ("rbac.yaml", "flowschema.yaml"):
        cluster.plane.kubectl("apply", "--filename", REPOSITORY / "deploy" / name)
    token = cluster.plane.kubectl("create", "token", SERVICE_ACCOUNT, "--namespace", NAMESPACE)
    allot = cluster.start(
        "--leader-elect", via=proxy, user={"token": token.strip()}, namespace=NAMESPACE
    )

    exercise_every_kind_of_write(cluster)
    cluster.wait_for_requests(proxy, LEASE_WRITES)
    cluster.stop(allot)

    assert not cluster.lease(namespace=NAMESPACE)["spec"].get("holderIdentity")
    assert proxy.seen(lambda request: request.status == HTTPStatus.FORBIDDEN) == []


def test_pods_are_scheduled_on_the_oldest_supported_kubernetes(tmp_path):
    with control_plane(OLDEST_MINOR) as plane, scenario(plane, tmp_path) as cluster:
        cluster.start("--leader-elect")

        exercise_every_kind_of_write(cluster)

        cluster.delete_pod("first")
        cluster.wait_until_bound("second")
