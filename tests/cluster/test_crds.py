"""The shipped definitions take what is written for Volcano's. allot does not run here."""

import copy
from http import HTTPStatus

import pytest

from testbed import nvidia, volcano
from testbed.api import ALL_PODS, ApiError, object_path
from testbed.control_plane import control_plane
from testbed.manifests import GPU, gpu, pod
from testbed.programs import OLDEST_MINOR
from testbed.volcano import coscheduling_group, gang, hypernode, pod_group, queue

from .admission import NAMESPACE, SERVICE_ACCOUNT, shipped_account
from .batch import WORKLOADS, batch_scenario

MOMENT = "2025-03-01T12:00:00Z"
AMOUNTS = {"cpu": "1500m", "memory": "1.5Gi", GPU: 8}
SELECTOR = {
    "matchLabels": {"role": "worker"},
    "matchExpressions": [{"key": "rack", "operator": "In", "values": ["a", "b"]}],
}
TOPOLOGY = {"mode": "soft", "highestTierAllowed": 2}
NODE_GROUPS = {
    "requiredDuringSchedulingIgnoredDuringExecution": ["h100", "a100"],
    "preferredDuringSchedulingIgnoredDuringExecution": ["h100"],
}
CONDITION = {
    "type": "Unschedulable",
    "status": "True",
    "reason": "NotEnoughResources",
    "message": "2/4 tasks in gang unschedulable",
    "lastTransitionTime": MOMENT,
}
FULL_GROUP = pod_group(
    "full",
    4,
    minTaskMember={"leader": 1, "worker": 3},
    minResources=AMOUNTS,
    queue="research.vision",
    priorityClassName="high",
    networkTopology=TOPOLOGY,
    subGroupPolicy=[
        {
            "name": "replicas",
            "labelSelector": SELECTOR,
            "matchLabelKeys": ["replica"],
            "subGroupSize": 2,
            "minSubGroups": 2,
            "networkTopology": {"mode": "hard", "highestTierName": "spine"},
        }
    ],
) | {
    "status": {
        "phase": "Running",
        "running": 3,
        "succeeded": 2,
        "failed": 1,
        "conditions": [CONDITION | {"transitionID": "7"}],
    }
}
FULL_QUEUE = queue(
    "full",
    parent="research",
    weight=3,
    deserved=AMOUNTS,
    guarantee=AMOUNTS,
    capability=AMOUNTS,
    reclaimable=False,
    priority=5,
    dequeueStrategy="fifo",
    affinity={"nodeGroupAffinity": NODE_GROUPS, "nodeGroupAntiAffinity": NODE_GROUPS},
    type="kube",
    extendClusters=[{"name": "east", "weight": 2, "capacity": AMOUNTS}],
) | {
    "status": {
        "state": "Closing",
        "allocated": AMOUNTS,
        "reservation": {"nodes": ["n"], "resource": AMOUNTS},
        **dict.fromkeys(("pending", "inqueue", "running", "completed", "unknown"), 1),
    }
}
FULL_HYPERNODE = hypernode(
    "full",
    2,
    tierName="spine",
    members=[
        {"type": "HyperNode", "selector": {"exactMatch": {"name": "rack-1"}}},
        {"type": "Node", "selector": {"regexMatch": {"pattern": "^gpu-[0-9]+$"}}},
        {"type": "Node", "selector": {"labelMatch": SELECTOR}},
    ],
) | {"status": {"nodeCount": 16, "conditions": [CONDITION | {"observedGeneration": 1}]}}
FULL = {each["kind"]: each for each in (FULL_GROUP, FULL_QUEUE, FULL_HYPERNODE)}

# As each operator's client sends them, empty fields included.
OPERATORS_GROUPS = {
    "kubeflow": pod_group(
        "bert", 5, queue="training", priorityClassName="", min_resources={"cpu": 20, GPU: 4}
    )
    | {"status": {}},
    "spark": pod_group("spark-5f3c0e1d9b7a4c62-podgroup"),
    "spark-template": pod_group("spark-1-podgroup", 1, minResources={"cpu": 2, "memory": "3Gi"}),
    "kuberay": pod_group("ray-serve-pg", 3, min_resources={"cpu": "2500m", "memory": "12G"})
    | {"status": {"phase": "Pending"}},
}

SELECTOR_FIELD = "spec.members.0.selector"
BAD_VALUES = [
    ("PodGroup", "spec.minMember", -1),
    ("PodGroup", "spec.minMember", "four"),
    ("PodGroup", "spec.minTaskMember.worker", "3"),
    ("PodGroup", "spec.minResources.memory", "1GB"),
    ("PodGroup", "spec.minResources.cpu", 0.5),
    ("PodGroup", "spec.queue", "Research"),
    ("PodGroup", "spec.networkTopology.mode", "firm"),
    ("PodGroup", "spec.networkTopology.highestTierAllowed", -1),
    ("PodGroup", "spec.subGroupPolicy.0.subGroupSize", 0),
    ("PodGroup", "spec.subGroupPolicy.0.networkTopology.mode", "firm"),
    ("PodGroup", "spec.networkTopology", TOPOLOGY | {"highestTierName": "spine"}),
    ("PodGroup", "spec.subGroupPolicy.0.networkTopology", TOPOLOGY | {"highestTierName": "spine"}),
    ("PodGroup", "status.phase", "Done"),
    ("Queue", "spec.weight", 0),
    ("Queue", "spec.weight", 65536),
    ("Queue", "spec.priority", -1),
    ("Queue", "spec.parent", "a/b"),
    ("Queue", "spec.parent", "full"),
    ("Queue", "spec.dequeueStrategy", "lifo"),
    ("Queue", "spec.capability.cpu", "many"),
    ("Queue", "spec.guarantee.resource.cpu", ""),
    ("Queue", "status.state", "Ajar"),
    ("HyperNode", "spec.tier", None),
    ("HyperNode", "spec.tier", -1),
    ("HyperNode", "spec.members", []),
    ("HyperNode", "spec.members", None),
    ("HyperNode", "spec.members.0.type", "Rack"),
    ("HyperNode", SELECTOR_FIELD, {}),
    ("HyperNode", SELECTOR_FIELD, {"exactMatch": {"name": "n"}, "labelMatch": {}}),
    ("HyperNode", SELECTOR_FIELD, {"regexMatch": {"pattern": "n"}, "labelMatch": {}}),
    ("HyperNode", f"{SELECTOR_FIELD}.exactMatch.name", ""),
]


@pytest.fixture
def cluster(batch_cluster):
    return batch_cluster


def stored(cluster, manifest):
    cluster.create(manifest)
    return cluster.api.get(object_path(manifest))


def content(manifest):
    return {key: manifest[key] for key in ("spec", "status")}


def altered(manifest, field, value):
    result = parent = copy.deepcopy(manifest)
    *steps, last = field.split(".")
    for step in steps:
        parent = parent[int(step) if step.isdigit() else step]
    parent[last] = value
    return result


def table(cluster, *arguments):
    """The one row that `kubectl get` prints, by heading. The age is left blank."""
    headings, cells = (
        line.split() for line in cluster.plane.kubectl("get", *arguments).splitlines()
    )
    return [
        (name, "" if name == "AGE" else cell) for name, cell in zip(headings, cells, strict=True)
    ]


def test_defaults_are_filled_in(cluster):
    group = stored(cluster, pod_group("g", networkTopology={}, subGroupPolicy=[{}]))

    assert group["spec"] == {
        "queue": "default",
        "networkTopology": {"mode": "hard"},
        "subGroupPolicy": [{"subGroupSize": 1, "minSubGroups": 0}],
    }
    assert stored(cluster, queue("q"))["spec"] == {"weight": 1, "dequeueStrategy": "traverse"}


@pytest.mark.parametrize("manifest", [pod_group("g"), queue("q")], ids=lambda each: each["kind"])
def test_a_spec_may_be_left_out(cluster, manifest):
    assert "spec" not in stored(cluster, manifest | {"spec": None})


@pytest.mark.parametrize("kind", FULL)
def test_no_field_is_pruned(cluster, kind):
    assert content(stored(cluster, FULL[kind])) == content(FULL[kind])


@pytest.mark.parametrize("operator", OPERATORS_GROUPS)
def test_the_groups_of_operators_are_stored_as_sent(cluster, operator):
    sent = OPERATORS_GROUPS[operator]

    group = stored(cluster, sent)

    assert group["spec"] == {"queue": "default"} | sent["spec"]
    assert group.get("status") == sent.get("status")


def test_only_a_groups_status_is_written_with_the_object(cluster):
    kept = {kind for kind, manifest in FULL.items() if "status" in cluster.api.create(manifest)}

    assert kept == {"PodGroup"}
    with pytest.raises(ApiError) as refusal:
        cluster.api.get(f"{object_path(FULL_GROUP)}/status")
    assert refusal.value.status == HTTPStatus.NOT_FOUND


def test_every_spelling_of_a_quantity_is_taken(cluster):
    spellings = ["0", "+1", "-1", "1.", ".5", "1.5", "2e3", "2E-3"]
    spellings += [f"3{unit}" for unit in (*"numkMGTPE", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")]
    amounts = {f"example.com/r{index}": each for index, each in enumerate(spellings)}

    cluster.create(pod_group("g", min_resources=amounts), queue("q", capability=amounts))


@pytest.mark.parametrize(("kind", "field", "value"), BAD_VALUES, ids=str)
def test_a_bad_value_is_refused_and_its_field_named(cluster, kind, field, value):
    with pytest.raises(ApiError) as refusal:
        cluster.create(altered(FULL[kind], field, value))

    assert refusal.value.status == HTTPStatus.UNPROCESSABLE_ENTITY
    assert field.replace(".0", "[0]") in str(refusal.value)


def test_kubectl_prints_volcanos_columns(cluster):
    cluster.create(*FULL.values())
    name, age = ("NAME", "full"), ("AGE", "")
    group = [name, ("STATUS", "Running"), ("MINMEMBER", "4"), ("RUNNINGS", "3"), age]
    parent = [name, ("PARENT", "research")]

    assert table(cluster, "pg") == group
    assert table(cluster, "pg", "-owide") == [*group, ("QUEUE", "research.vision")]
    assert table(cluster, "q") == parent
    assert table(cluster, "q", "-owide") == [*parent, ("STATE", "Closing"), ("WEIGHT", "3"), age]
    assert table(cluster, "hn") == [
        *(name, ("TIER", "2"), ("TIERNAME", "spine"), ("NODECOUNT", "16"), age)
    ]


def test_kubectl_knows_the_versioned_short_names(cluster):
    cluster.create(pod_group("g"), queue("q"))

    found = cluster.plane.kubectl("get", "podgroup-v1beta1,queue-v1beta1", "--output=name")

    assert found.split() == ["podgroup.scheduling.volcano.sh/g", "queue.scheduling.volcano.sh/q"]


def test_the_shipped_role_cannot_change_a_queues_spec_or_delete_a_group(cluster):
    shipped_account(cluster)

    def may(verb, resource, subresource=""):
        wanted = {"verb": verb, "resource": resource, "subresource": subresource}
        question = {
            "user": f"system:serviceaccount:{NAMESPACE}:{SERVICE_ACCOUNT}",
            "resourceAttributes": wanted | {"group": "scheduling.volcano.sh"},
        }
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
        return cluster.api.create(review | {"metadata": {}, "spec": question})["status"]["allowed"]

    cluster.until(lambda: may("patch", "queues", "status"), "the role to be in force")
    assert may("create", "queues")
    assert may("patch", "podgroups")
    assert not may("patch", "queues")
    assert not may("delete", "podgroups")


def test_a_scenario_leaves_nothing_behind(batch_plane, tmp_path):
    template = {"spec": pod("any", restartPolicy="Never")["spec"]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": template}}
    job["metadata"] = {"name": "job", "namespace": "default"}

    with batch_scenario(batch_plane, tmp_path) as cluster:
        cluster.create(job, queue("q"), hypernode("h", 1, nodes=["n"]), coscheduling_group("c", 1))
        cluster.create(*gang("g", 2, gpu(), namespace=cluster.namespace("team")))
        cluster.start_controllers()
        cluster.until(lambda: len(cluster.unbound_pods()) == 3, "the Job's pod")

    left = [batch_plane.api.items(path) for path in (ALL_PODS, *WORKLOADS, *volcano.COLLECTIONS)]
    assert not any(left)


def test_the_definitions_come_and_go_on_the_oldest_supported_kubernetes(tmp_path):
    with control_plane(OLDEST_MINOR) as plane:
        plane.kubectl("apply", "--filename", volcano.CRD_FOLDER)
        with batch_scenario(plane, tmp_path) as cluster:
            for manifest in FULL.values():
                assert content(stored(cluster, manifest)) == content(manifest)
            with pytest.raises(ApiError, match="exactly one of"):
                cluster.create(hypernode("h", 1, members=[{"type": "Node", "selector": {}}]))

            volcano.remove_crds(plane.api, (*volcano.COLLECTIONS, nvidia.POLICIES, nvidia.DRIVERS))

            assert plane.api.items(volcano.CRDS) == []
