"""What a waiting pod says, and which changes give it another try."""

import pytest

from testbed import rules
from testbed.manifests import GPU, ZONE_LABEL, gpu, node, pod, shared_node

from .scenario import node_of

WEB, DB = {"app": "web"}, {"app": "db"}
NEAR_DB = rules.pod_affinity(rules.pod_term(DB))
AWAY_FROM_DB = rules.pod_anti_affinity(rules.pod_term(DB))
FOR_PODS = "WaitingForPods"


def test_pods_that_kube_scheduler_binds_count_in_the_ledger(cluster):
    cluster.create(node("n", {GPU: 2}))
    allot = cluster.start()
    with cluster.plane.start_kube_scheduler("default-scheduler"):
        cluster.place(pod("theirs", gpu(count=2), schedulerName="default-scheduler"))
    cluster.check_books(allot)

    cluster.refuse(pod("ours", gpu()))

    cluster.delete_pod("theirs")
    cluster.wait_until_bound("ours")


def test_pod_without_gpus_goes_to_a_gpu_node_only_when_no_other_fits(cluster):
    cluster.create(shared_node("a"), node("b", {"cpu": 1}), node("c", {GPU: 1}))
    cluster.start()

    assert node_of(cluster.place(pod("first", {"cpu": 1}))) == "b"
    assert node_of(cluster.place(pod("second", {"cpu": 1}))) != "b"


def test_pod_with_affinity_follows_the_arrival_of_its_partner(cluster):
    cluster.create(node("a"), node("b"))
    cluster.start()
    cluster.refuse(pod("p", affinity=NEAR_DB), "pod affinity", reason=FOR_PODS)

    partner = cluster.place(pod("partner", labels=DB))

    assert node_of(cluster.wait_until_bound("p")) == node_of(partner)


def test_pod_with_affinity_is_retried_when_a_running_pod_gains_the_label(cluster):
    cluster.create(node("a"), node("b"), pod("partner", nodeName="b"))
    cluster.start()
    cluster.refuse(pod("p", affinity=NEAR_DB), "pod affinity", reason=FOR_PODS)

    cluster.label_pod("partner", **DB)

    assert node_of(cluster.wait_until_bound("p")) == "b"


def test_pod_with_affinity_is_retried_when_a_namespace_gains_the_label(cluster, one_node):
    cluster.create(pod("partner", labels=DB, namespace=cluster.namespace("shop"), nodeName="n"))
    cluster.start()
    term = rules.pod_term(DB, namespaceSelector={"matchLabels": {"open": "yes"}})
    cluster.refuse(pod("p", affinity=rules.pod_affinity(term)), "pod affinity", reason=FOR_PODS)

    cluster.namespace("shop", open="yes")

    cluster.wait_until_bound("p")


def test_pod_whose_partner_is_on_a_full_node_asks_for_more_nodes(cluster):
    zone = {ZONE_LABEL: "a"}
    cluster.create(node("full", {"pods": 1}, labels=zone), node("new"))
    cluster.create(pod("partner", labels=DB, nodeName="full"))
    cluster.start()
    cluster.refuse(pod("p", affinity=rules.pod_affinity(rules.pod_term(DB, ZONE_LABEL))))

    cluster.patch_node("new", metadata={"labels": zone})

    assert node_of(cluster.wait_until_bound("p")) == "new"


OBSTACLES = {
    "host port": ({"containers": [rules.listener(80)]}, {"containers": [rules.listener(80)]}),
    "pod anti-affinity": ({"labels": DB}, {"affinity": AWAY_FROM_DB}),
    "anti-affinity": ({"affinity": AWAY_FROM_DB}, {"labels": DB}),
}


@pytest.mark.parametrize("fragment", OBSTACLES)
def test_pod_is_retried_when_the_pod_in_its_way_leaves(cluster, one_node, fragment):
    resident, newcomer = OBSTACLES[fragment]
    cluster.start()
    cluster.place(pod("obstacle", **resident))
    cluster.refuse(pod("p", **newcomer), fragment)

    cluster.delete_pod("obstacle")

    cluster.wait_until_bound("p")


@pytest.mark.parametrize(
    ("resident", "newcomer", "relabelled"),
    [(*OBSTACLES["pod anti-affinity"], "obstacle"), (*OBSTACLES["anti-affinity"], "p")],
    ids=["running-pod", "waiting-pod"],
)
def test_pod_is_retried_when_the_shunned_label_goes(
    cluster, one_node, resident, newcomer, relabelled
):
    cluster.create(pod("obstacle", nodeName="n", **resident))
    cluster.start()
    cluster.refuse(pod("p", **newcomer), "anti-affinity")

    cluster.label_pod(relabelled, app=None)

    cluster.wait_until_bound("p")


SPREAD_REMEDIES = {
    "taint-removed": lambda cluster: cluster.patch_node("b", spec={"taints": None}),
    "node-relabelled": lambda cluster: cluster.patch_node(
        "b", metadata={"labels": {ZONE_LABEL: "a"}}
    ),
    "other-zone-catches-up": lambda cluster: cluster.create(pod("q", labels=WEB, nodeName="b")),
    "replica-leaves": lambda cluster: cluster.delete_pod("replica"),
    "empty-zone-goes": lambda cluster: cluster.delete_node("b"),
}


@pytest.mark.parametrize("remedy", SPREAD_REMEDIES.values(), ids=SPREAD_REMEDIES)
def test_pod_that_would_skew_its_spread_is_retried(cluster, remedy):
    taints = [{"key": "repair", "effect": "NoSchedule"}]
    cluster.create(node("a", labels={ZONE_LABEL: "a"}), pod("replica", labels=WEB, nodeName="a"))
    cluster.create(node("b", labels={ZONE_LABEL: "b"}, taints=taints))
    cluster.start()
    constraints = [rules.spread(WEB, ZONE_LABEL)]
    cluster.refuse(pod("p", labels=WEB, topologySpreadConstraints=constraints), "spread")

    remedy(cluster)

    cluster.wait_until_bound("p")


def test_pod_pinned_to_a_full_node_does_not_ask_for_more_nodes(cluster):
    cluster.create(node("n", {"cpu": 1}), node("roomy"))
    cluster.start()
    pinned = rules.node_affinity(rules.node_name_term("n"))
    cluster.refuse(pod("p", {"cpu": 2}, affinity=pinned), reason="NodeUnavailable")

    cluster.set_allocatable("n", "cpu", 2)

    assert node_of(cluster.wait_until_bound("p")) == "n"


def test_pod_with_resource_claims_is_pointed_to_extender_mode(cluster, one_node):
    cluster.start()
    claims = [{"name": "device", "resourceClaimName": "some-claim"}]

    cluster.refuse(pod("p", resourceClaims=claims), "extender", reason="Unsupported")
