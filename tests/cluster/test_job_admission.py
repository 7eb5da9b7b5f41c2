"""Every default and refusal for Volcano's kinds, with the controller's webhook and without it.

test_job_crds.py has the rules of the schemas in detail.
"""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed import LOOPBACK, volcano
from testbed.api import ApiError, collection_path, object_path
from testbed.jobs import cron_job, flow, job, job_flow, job_spec, job_template, policy, task
from testbed.manifests import container
from testbed.processes import reserve_port
from testbed.volcano import hypernode, pod_group, queue

from .admission import DEPLOY

CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
NEW_VOLUME = {"mountPath": "/out", "volumeClaim": CLAIM}
HALVES = {"totalPartitions": 2, "partitionSize": 2}
BOTH_TIERS = {"highestTierAllowed": 1, "highestTierName": "rack"}
HIERARCHY = "volcano.sh/hierarchy"
WEIGHTS = "volcano.sh/hierarchy-weights"
TASK = "spec.tasks[0]"
POD = f"{TASK}.template.spec"


def after(*names):
    return {"name": list(names)}


def with_container(**fields):
    return task(pod_spec={"containers": [container("c", {}) | fields]})


def cpu(count):
    return {"cpu": count}


# Specs that the schema of a Job lets through: the spec, the field and a part of the message.
BAD_SPECS = [
    (job_spec(minAvailable=2), "spec.minAvailable", "more than the 1 replicas"),
    (job_spec(task("a", 3, partitionPolicy=HALVES)), f"{TASK}.partitionPolicy", "replicas is 3"),
    (
        job_spec(task("a", 4, minAvailable=3, partitionPolicy=HALVES | {"minPartitions": 1})),
        f"{TASK}.minAvailable",
        "minPartitions x partitionSize",
    ),
    (job_spec(task("a", 4, partitionPolicy=HALVES | {"minPartitions": 3})), TASK, "4 replicas"),
    (job_spec(*map(task, "abcdefghii")), "spec.tasks[9].name", "duplicated task name"),
    (job_spec(task(None), task("default0")), "spec.tasks[1].name", "duplicated task name"),
    (
        job_spec(task(policies=[policy("AbortJob", exit_code=3)] * 2)),
        f"{TASK}.policies[1].exitCode",
        "duplicate exitCode",
    ),
    (
        job_spec(policies=[policy("SyncJob", exit_code=3)]),
        "spec.policies[0].action",
        "invalid policy action",
    ),
    (
        job_spec(policies=[policy("AbortJob", "PodPending", timeout="soon")]),
        "spec.policies[0].timeout",
        "duration",
    ),
    (job_spec(volumes=[NEW_VOLUME | {"volumeClaimName": "c"}]), "spec.volumes[0]", "not both"),
    (job_spec(plugins={"bogus": []}), "spec.plugins", "unable to find job plugin"),
    (job_spec(plugins={"mpi": []}), "spec.plugins", "master task"),
    (job_spec(task("head"), plugins={"ray": ["--head=h"]}), "spec.plugins", "head task"),
    (job_spec(task(dependsOn=after("x"))), f"{TASK}.dependsOn.name[0]", "not the name of a task"),
    (job_spec(task(dependsOn=after("main"))), "spec.tasks", "cycle"),
    (
        job_spec(task("a", dependsOn=after("b")), task("b", dependsOn=after("a"))),
        "spec.tasks",
        "cycle",
    ),
    (
        job_spec(task("a", dependsOn=after(*"b" * 10001)), task("b")),
        f"{TASK}.dependsOn.name[10000]",
        "dependencies",
    ),
    (job_spec(task(template={})), TASK, "containers"),
    (job_spec(with_container(image="")), f"{POD}.containers[0]", "image"),
    (job_spec(with_container(name="Main")), f"{POD}.containers[0].name", "DNS label"),
    (job_spec(task("a", 1, cpu("lots"))), f"{POD}.containers[0].resources.limits", "quantity"),
    (job_spec(task(pod_spec={"restartPolicy": "Maybe"})), f"{POD}.restartPolicy", "Never"),
    (job_spec(task(pod_spec={"hostname": "a;b"})), f"{POD}.hostname", "DNS label"),
    (
        job_spec(task("a", 1, cpu("1500m"), topologyPolicy="restricted")),
        f"{POD}.containers[0].resources.limits",
        "whole number of CPUs",
    ),
    (job_spec(task("t" * 60)), TASK, "over 63 characters"),
    (job_spec(task("a", 50001)), TASK, "50000 pods"),
]
# Only a Job's schema catches these, so in a template they are left to the controller.
BAD_NESTED_SPECS = [
    (job_spec(task("a\nHost *"), plugins={"ssh": []}), f"{TASK}.name", "DNS label"),
    ({"tasks": []}, "spec.tasks", "at least one"),
    ({"tasks": ["a"]}, TASK, ""),
    ({"tasks": [task()], "plugins": {"svc": [{}]}, "volumes": [1]}, "spec.volumes[0]", ""),
    (job_spec(task(minAvailable=2)), f"{TASK}.minAvailable", "1 replicas"),
    (job_spec(task(replicas=-1)), f"{TASK}.replicas", "-1"),
    (job_spec(task(dependsOn={"name": [{}]})), f"{TASK}.dependsOn.name[0]", ""),
    (job_spec(policies=[policy("AbortJob")]), "spec.policies[0]", "either event or exitCode"),
    (job_spec(policies=[policy("AbortJob", exit_code=0)]), "spec.policies[0].exitCode", "failure"),
    (job_spec(policies=[policy("AbortJob", "OutOfSync")]), "spec.policies[0]", "policy event"),
    (job_spec(policies=[policy("AbortJob", "Unknown")] * 2), "spec.policies[1]", "duplicate event"),
    (job_spec(policies=[policy("AbortJob", "*", "Unknown")]), "spec.policies", "no other"),
    (job_spec(volumes=[NEW_VOLUME] * 2), "spec.volumes[1].mountPath", "duplicated"),
    (job_spec(volumes=[{"volumeClaimName": "c"}]), "spec.volumes[0]", "mountPath"),
    (job_spec(networkTopology=BOTH_TIERS), "spec.networkTopology", "highestTier"),
]
QUEUES = [
    queue("root"),
    queue("default"),
    queue("closed", state="Closed"),
    queue("busy"),
    queue("org", capability=cpu(10), deserved=cpu(8), guarantee=cpu(4)),
    queue("team", parent="org", capability=cpu(6), deserved=cpu(5), guarantee=cpu(3)),
    *(queue(f"d{depth}", parent=f"d{depth - 1}" if depth > 1 else None) for depth in range(1, 6)),
]
REFUSED = [
    *((job("j", **spec), field, part) for spec, field, part in BAD_SPECS),
    *(
        (job_template("t") | {"spec": spec}, field, part)
        for spec, field, part in BAD_SPECS + BAD_NESTED_SPECS
    ),
    (job("a.b", plugins={"svc": []}), "metadata.name", "dot"),
    (job("j" * 55, task("head"), plugins={"ray": []}), "metadata.name", "too long"),
    (job("j" * 55, task("abcdef", 11)), TASK, "over 63 characters"),
    (job("j", volumes=[NEW_VOLUME | {"volumeClaimName": "j-pvc-1"}]), "spec.volumes[0]", "both"),
    (job("j", queue="missing"), "spec.queue", "unable to find job queue"),
    (job("j", queue="closed"), "spec.queue", "Closed"),
    (job("j", queue="root"), "spec.queue", "leaf"),
    (job("j", queue="org"), "spec.queue", "leaf"),
    (cron_job("c", "61 * * * *"), "spec.schedule", "minute"),
    (cron_job("c", "TZ=UTC * * * * *"), "spec.schedule", "timeZone"),
    (cron_job("c", timeZone="Mars/Olympus"), "spec.timeZone", "time zone"),
    (cron_job("c", timeZone="Local"), "spec.timeZone", "time zone"),
    (cron_job("c" * 53), "metadata.name", "52"),
    (cron_job("c" * 52), f"spec.jobTemplate.{TASK}", "over 63 characters"),
    (cron_job("c", template=job_spec(minAvailable=2)), "spec.jobTemplate.spec.minAvailable", ""),
    (job_flow("f", flow("a"), flow("a")), "spec.flows[1]", "no other step"),
    (job_flow("f", flow("a", ["x"])), "spec.flows[0].dependsOn.targets[0]", "name of a step"),
    (job_flow("f", flow("a", ["b"]), flow("b", ["a"])), "spec.flows", "DAG"),
    (job_flow("f", flow("a", ["b"] * 10001), flow("b")), "spec.flows[0]", "dependencies"),
    (job_flow("f", flow("a"), jobRetainPolicy="keep"), "spec.jobRetainPolicy", "retain"),
    (pod_group("g", queue="missing"), "spec.queue", "unable to find"),
    (pod_group("g", queue="closed"), "spec.queue", "Closed"),
    (pod_group("g", networkTopology=BOTH_TIERS), "spec.networkTopology", "highestTier"),
    (hypernode("h", 1), "spec.members", "at least"),
    (hypernode("h", 1, pattern="("), "spec.members[0]", ""),
    (queue("q", weight=-1), "spec.weight", "greater than"),
    (queue("q", capability=cpu("lots")), "spec.capability", "quantity"),
    (queue("q", capability=cpu(-1)), "spec.capability", ""),
    (queue("q", guarantee=cpu(2), deserved=cpu(1)), "spec.guarantee.resource", "spec.deserved"),
    (queue("q", guarantee=cpu(2), deserved={"memory": 1}), "spec.guarantee", "spec.deserved"),
    (queue("q", guarantee=cpu(2), capability=cpu(1)), "spec.guarantee", "spec.capability"),
    (queue("q", deserved=cpu(2), capability=cpu(1)), "spec.deserved", "spec.capability"),
    (queue("q", state="Closing"), "status.state", "Closed"),
    (queue("q", annotations={HIERARCHY: "root/q", WEIGHTS: "1"}), WEIGHTS, "each step"),
    (queue("q", annotations={HIERARCHY: "root/q", WEIGHTS: "1/0"}), WEIGHTS, "above 0"),
    (queue("q", parent="q"), "spec.parent", "own parent"),
    (queue("q", parent="missing"), "spec.parent", "does not exist"),
    (queue("q", parent="d5"), "spec.parent", "5 levels"),
    (queue("q", parent="busy"), "spec.parent", "allocated pods"),
    (queue("q", parent="team", capability=cpu(7)), "spec.capability", "ancestor team"),
    (queue("q", parent="org", deserved=cpu(4)), "spec.deserved", "added up"),
    (queue("q", parent="org", guarantee=cpu(2)), "spec.guarantee.resource", "added up"),
]
TAKEN = [
    job("a.b", plugins={"env": []}),
    job("j" * 54, task("head"), plugins={"ray": []}),
    job("j", task("a", 1, cpu(2), topologyPolicy="restricted"), queue="team"),
    job("j", task("a"), task("b", dependsOn=after("a")), task("c", dependsOn=after("a", "b"))),
    job("j") | {"metadata": {"generateName": "j-", "namespace": "default"}},
    job_template("t", queue="missing"),
    cron_job("c", "@daily", timeZone="Asia/Tokyo"),
    job_flow("f", flow("b", ["a"]), flow("a")),
    pod_group("g"),
    hypernode("h", 1, pattern="n.*"),
    queue("q", parent="d4", annotations={HIERARCHY: "root/q", WEIGHTS: "1/0.5"}),
    queue("q", parent="org", capability=cpu(10), deserved=cpu(3), guarantee=cpu(1)),
    queue("q", guarantee=cpu(2)),
]
UNDEFAULTED = job(
    "j",
    task("master", 2, pod_spec={"hostNetwork": True}),
    task(None, 4, partitionPolicy=HALVES | {"minPartitions": 1}),
    task("spare", 1, minAvailable=0),
    plugins={"mpi": []},
    minAvailable=0,
    maxRetry=0,
)


class ControllerWebhook:
    """The shipped configuration, with a loopback port in place of its Service."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.address = f"{LOOPBACK}:{reserve_port()}"
        lines = cluster.plane.kubectl(
            *("create", "--dry-run=client", "--filename", DEPLOY / "controller-webhook.yaml"),
            r'--output=jsonpath={@}{"\n"}',
        ).splitlines()
        self.configuration = json.loads(lines[-1])
        (entry,) = self.configuration["webhooks"]
        path = entry["clientConfig"]["service"]["path"]
        entry["clientConfig"] = {"url": f"https://{self.address}{path}"}

    def start(self, *flags):
        self.cluster.create(self.configuration)
        allot = self.cluster.start_controller("--webhook-listen", self.address, *flags)
        self.cluster.until(
            lambda: "schedulerName" in admit(self.cluster, job("probe"))["spec"],
            "the API server to reach the webhook",
        )
        return allot


@pytest.fixture
def cluster(job_cluster):
    return job_cluster


@pytest.fixture
def webhook(cluster):
    made = ControllerWebhook(cluster)
    yield made
    cluster.api.delete(collection_path(made.configuration))


def admit(cluster, manifest):
    return cluster.api.post(f"{collection_path(manifest)}?dryRun=All", manifest)


def refusal(request, *arguments):
    """The message, or the empty text."""
    try:
        request(*arguments)
    except ApiError as error:
        return json.loads(re.search(r"\{.*", str(error), re.DOTALL)[0])["message"]
    return ""


def mismatches(rows, judge):
    """A refusal that rests on the cache takes a second, so they are all asked for at once."""
    with ThreadPoolExecutor(16) as pool:
        messages = list(pool.map(judge, (row[0] for row in rows)))
    return [
        (field, part, message)
        for (_, field, part), message in zip(rows, messages, strict=True)
        if field not in message or part not in message
    ]


def test_each_rule_refuses_with_its_field_named(cluster, webhook):
    running = pod_group("running", queue="busy") | {"status": {"phase": "Running"}}
    cluster.create(*QUEUES, running)
    webhook.start()

    assert mismatches(REFUSED, lambda each: refusal(admit, cluster, each)) == []
    assert [refusal(admit, cluster, each) for each in TAKEN] == [""] * len(TAKEN)


def test_updates_and_deletions_keep_jobs_and_the_tree_of_queues_sound(cluster, webhook):
    kept = job("j", task("a", 2), minAvailable=2, volumes=[NEW_VOLUME], plugins={"pytorch": []})
    wrong = job("wrong", minAvailable=2)
    cluster.create(*QUEUES, kept, wrong)
    webhook.start()
    cluster.until(
        lambda: "volumeClaimName" in cluster.job("j")["spec"]["volumes"][0], "the claim's name"
    )

    def change(row):
        path, spec = row
        if spec is None:
            return refusal(lambda: cluster.api.delete(path, dryRun=["All"]))
        return refusal(cluster.api.patch, f"{path}?dryRun=All", {"spec": spec})

    of_job, of_queue = object_path(kept), volcano.queue_path
    refused = [
        ((of_job, {"maxRetry": 9}), "spec.maxRetry", "may not change"),
        ((of_job, {"plugins": {"env": []}}), "spec.plugins", "may not change"),
        ((of_job, {"queue": "team"}), "spec.queue", "may not change"),
        ((of_job, {"volumes": None}), "spec.volumes", "may not change"),
        ((of_job, {"tasks": [task("a", 2, cpu(1))]}), "spec.tasks", "may not change"),
        ((of_job, {"tasks": [task("a", 2), task("b")]}), "spec.tasks", "add or remove"),
        ((of_job, {"tasks": [task("a", 1)]}), "spec.minAvailable", "1 replicas"),
        ((of_queue("root"), {"capability": cpu(1)}), "spec", "cannot be changed"),
        ((of_queue("org"), {"parent": "team"}), "spec.parent", "descendant"),
        ((of_queue("org"), {"parent": "d4"}), "spec.parent", "5 levels"),
        ((of_queue("org"), {"deserved": cpu(4)}), "spec.deserved", "added up"),
        ((of_queue("org"), {"capability": cpu(5), "deserved": cpu(5)}), "spec.capability", "team"),
        ((of_queue("root"), None), "metadata.name", "cannot be deleted"),
        ((of_queue("default"), None), "metadata.name", "cannot be deleted"),
        ((of_queue("org"), None), "metadata.name", "child team"),
    ]
    taken = [
        (of_job, {"tasks": [task("a", 5, minAvailable=3)], "priorityClassName": "high"}),
        (of_job, {"tasks": [task("a", 1)], "minAvailable": 1}),
        (of_job, kept["spec"]),
        (object_path(wrong), {"minAvailable": 1, "maxRetry": 9}),
        (of_queue("team"), {"deserved": cpu(6)}),
        (of_queue("org"), {"parent": "d3"}),
        (of_queue("team"), None),
    ]
    assert mismatches(refused, change) == []
    assert list(map(change, taken)) == [""] * len(taken)
    cluster.api.patch(object_path(wrong), {"metadata": {"labels": {"still": "possible"}}})


def test_the_webhook_writes_defaults_and_fails_open(cluster, webhook):
    allot = webhook.start("--scheduler-name", "mine")

    spec = admit(cluster, UNDEFAULTED)["spec"]
    tasks = spec.pop("tasks")
    assert spec == {
        "queue": "default",
        "schedulerName": "mine",
        "maxRetry": 3,
        "minAvailable": 4,
        "plugins": {"mpi": [], "ssh": [], "svc": []},
    }
    assert [(each["name"], each["minAvailable"], each["maxRetry"]) for each in tasks] == [
        ("master", 2, 3),
        ("default1", 2, 3),
        ("spare", 0, 3),
    ]
    assert tasks[0]["template"]["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert admit(cluster, job("j", schedulerName="own"))["spec"]["schedulerName"] == "own"
    assert admit(cluster, queue("q"))["spec"].items() >= {"weight": 1, "reclaimable": True}.items()
    assert admit(cluster, queue("q", reclaimable=False))["spec"]["reclaimable"] is False
    cluster.create(queue("new"), job("first", queue="new"))

    cluster.stop(allot)
    assert "schedulerName" not in admit(cluster, job("j", minAvailable=2))["spec"]


def test_with_no_webhook_the_same_defaults_apply(cluster):
    cluster.start_controller("--scheduler-name", "mine", "--scheduler-name", "second")

    cluster.create(UNDEFAULTED)
    cluster.admit_job("j")

    pods = cluster.wait_for_job_pods("j", 7)
    group = cluster.job_group("j")["spec"]
    assert (group["queue"], group["minMember"]) == ("default", 4)
    assert group["minTaskMember"] == {"master": 2, "default1": 2, "spare": 0}
    assert {each["spec"]["schedulerName"] for each in pods.values()} == {"mine"}
    assert pods["j-master-0"]["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert {each["name"] for each in pods["j-default1-0"]["spec"]["volumes"]} >= {"j-svc", "j-ssh"}


def state_of(cluster, name, phase):
    return cluster.wait_for_job(name, phase)["status"]["state"]


def test_with_no_webhook_a_job_says_what_is_wrong_and_runs_once_that_is_mended(cluster):
    cluster.start_controller()
    cluster.create(*(job(f"j{index}", **row[0]) for index, row in enumerate(BAD_SPECS)))
    dangling = with_container(volumeMounts=[{"name": "nowhere", "mountPath": "/x"}])
    cluster.create(job("early", queue="later"), job("dangling", dangling))

    for index, (_, field, part) in enumerate(BAD_SPECS):
        state = state_of(cluster, f"j{index}", "Failed")
        assert state["reason"] == "InvalidSpec"
        assert state["message"].startswith(field)
        assert part in state["message"]
        assert cluster.job_group(f"j{index}") is None
    assert "unable to find job queue" in state_of(cluster, "early", "Pending")["message"]
    cluster.admit_job("dangling")
    assert "volumeMounts[0].name" in cluster.wait_for_event("dangling", "FailedCreate")["message"]

    cluster.patch_job("j0", minAvailable=1)
    cluster.create(queue("later"))
    for name in ("j0", "early"):
        cluster.admit_job(name)
        cluster.wait_for_job_pods(name, 1)
