"""Which of a group's status writes may go ahead of binds."""

from testbed.faults import Hold, match
from testbed.manifests import node
from testbed.volcano import gang, pod_group_path

GANGS = 100  # More than are decided on at once, so that some still wait when they are reported.
STATUS_WRITES_AT_ONCE = 8


def test_status_of_groups_that_have_their_pods_does_not_hold_up_binds(batch_cluster):
    cluster = batch_cluster
    cluster.create(node("n"))
    cluster.api.create_all(each for index in range(GANGS) for each in gang(f"ready-{index}", 1))
    proxy = cluster.start_proxy()
    statuses = proxy.inject(Hold(match("PATCH", pod_group_path("ready-.*"))))

    cluster.start(via=proxy)

    cluster.until_equal(lambda: len(cluster.bound_pods()), GANGS)
    assert len(statuses.hits) <= STATUS_WRITES_AT_ONCE
