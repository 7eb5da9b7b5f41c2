"""The definitions of Jobs and their kin, and the scenario for them. allot does not run here."""

from http import HTTPStatus

import pytest

from testbed import volcano
from testbed.api import ALL_PODS, ApiError, collection_path, object_path
from testbed.control_plane import control_plane
from testbed.jobs import (
    JOB_NAME,
    command,
    cron_job,
    flow,
    job,
    job_flow,
    job_spec,
    job_template,
    policy,
    task,
)
from testbed.manifests import gpu, node, pod
from testbed.programs import OLDEST_MINOR

from .jobs import PLUGIN_COLLECTIONS, job_scenario

MOMENT = "2025-03-01T12:00:00Z"
TOPOLOGY = {"mode": "soft", "highestTierAllowed": 2}
METADATA = {"labels": {"team": "vision"}, "annotations": {"note": "kept"}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
COUNTS = {"worker": {"phase": {"Running": 3, "Failed": 1}}}
FULL_SPEC = job_spec(
    task("leader", 1, policies=[policy("CompleteJob", "TaskCompleted")], **METADATA),
    task(
        "worker",
        4,
        gpu(),
        minAvailable=2,
        maxRetry=2,
        dependsOn={"name": ["leader"], "iteration": "any"},
        topologyPolicy="best-effort",
        partitionPolicy={
            "totalPartitions": 2,
            "partitionSize": 2,
            "minPartitions": 1,
            "networkTopology": TOPOLOGY,
        },
    ),
    schedulerName="volcano",
    queue="research.vision",
    priorityClassName="high",
    minAvailable=3,
    minSuccess=1,
    maxRetry=5,
    ttlSecondsAfterFinished=0,
    runningEstimate="1h30m",
    plugins={"svc": [], "pytorch": ["--port=29500"]},
    policies=[
        policy("RestartJob", "PodFailed", "PodEvicted", timeout="90s"),
        policy("AbortJob", exit_code=3),
    ],
    volumes=[
        {"mountPath": "/in", "volumeClaimName": "data"},
        {"mountPath": "/out", "volumeClaim": CLAIM, "volumeClaimName": "full-pvc-generated"},
    ],
    networkTopology={"mode": "hard", "highestTierName": "spine"},
)
FULL_JOB = job("full", **FULL_SPEC) | {
    "status": {
        "state": {"phase": "Running", "reason": "r", "message": "m", "lastTransitionTime": MOMENT},
        "conditions": [{"status": "Running", "lastTransitionTime": MOMENT}],
        **dict.fromkeys(("pending", "running", "succeeded", "failed", "terminating", "unknown"), 1),
        **dict.fromkeys(("minAvailable", "retryCount", "version"), 3),
        "taskStatusCount": COUNTS,
        "runningDuration": "1m2.5s",
        "controlledResources": {"plugin-svc": "svc"},
    }
}
REFERENCE = {"apiVersion": volcano.BATCH, "kind": "Job", "name": "full", "uid": "7"}
FULL_CRON_JOB = cron_job(
    "full",
    "@hourly",
    FULL_SPEC,
    job_metadata=METADATA,
    timeZone="Europe/Paris",
    concurrencyPolicy="Replace",
    startingDeadlineSeconds=60,
    suspend=True,
    successfulJobsHistoryLimit=0,
    failedJobsHistoryLimit=0,
) | {
    "status": {
        "active": [REFERENCE | {"namespace": "default", "resourceVersion": "9"}],
        "lastScheduleTime": MOMENT,
        "lastSuccessfulTime": MOMENT,
    }
}
PROBE = {
    "httpGetList": [
        {"taskName": "t", "path": "/", "port": 80, "httpHeader": {"name": "a", "value": "b"}}
    ],
    "tcpSocketList": [{"taskName": "t", "port": 80}],
    "taskStatusList": [{"taskName": "t", "phase": "Running"}],
}
PERIOD = {"state": "Running", "startTimestamp": MOMENT, "endTimestamp": MOMENT}
FLOW_LISTS = ("pending", "running", "completed", "failed", "terminated", "unKnow")
FULL_FLOW = job_flow(
    "full",
    flow("a", patch={"tasks": FULL_SPEC["tasks"]}),
    flow("b", ["a"]),
    {"name": "c", "dependsOn": {"targets": ["b"], "probe": PROBE}},
    jobRetainPolicy="delete",
) | {
    "status": {
        "state": {"phase": "Succeed"},
        **{f"{phase}Jobs": ["full-a"] for phase in FLOW_LISTS},
        "jobStatusList": [PERIOD | {"name": "a", "restartCount": 1, "runningHistories": [PERIOD]}],
        "conditions": {
            "full-a": {
                "phase": "Running",
                "createTime": MOMENT,
                "runningDuration": "1s",
                "taskStatusCount": COUNTS,
            }
        },
    }
}
FULL_TEMPLATE = job_template("full", **FULL_SPEC) | {"status": {"jobDependsOnList": ["full-a"]}}
FULL_COMMAND = command(
    "AbortJob", REFERENCE | {"metadata": REFERENCE}, name="full", reason="r", message="m"
)
FULL = {
    each["kind"]: each for each in (FULL_JOB, FULL_CRON_JOB, FULL_FLOW, FULL_TEMPLATE, FULL_COMMAND)
}

NO_TIMES = {"startTimestamp": None, "endTimestamp": None}
GO_ZERO_STATUSES = {
    "Job": {
        "state": {"lastTransitionTime": None},
        "conditions": [{"status": "", "lastTransitionTime": None}],
        "taskStatusCount": {"main": {}},
        "running": 0,
    },
    "CronJob": {"active": None, "lastScheduleTime": None},
    "JobFlow": {
        "state": {},
        "jobStatusList": [NO_TIMES | {"runningHistories": [NO_TIMES]}],
        "conditions": {"full-a": {"createTime": None}},
    },
    "JobTemplate": {},
}

EVENTS = (
    "PodFailed",
    "PodEvicted",
    "PodPending",
    "TaskCompleted",
    "TaskFailed",
    "Unknown",
    "JobUpdated",
)
ACTIONS = (
    "AbortJob",
    "CompleteJob",
    "TerminateJob",
    "ResumeJob",
    "RestartJob",
    "RestartTask",
    "RestartPartition",
    "RestartPod",
)
BOTH_TIERS = TOPOLOGY | {"highestTierName": "spine"}
HALVES = {"totalPartitions": 2, "partitionSize": 2}
VOLUME = {"mountPath": "/in", "volumeClaimName": "data"}


def abort(*events, **options):
    return policy("AbortJob", *events, **options)


def by_exit_code(count):
    return [abort(exit_code=code + 1) for code in range(count)]


def at_both_levels(policies):
    """Each field that holds policies, and a Job with these in it."""
    yield "spec.policies", job("j", policies=policies)
    yield "spec.tasks[0].policies", job("j", task(policies=policies))


BAD_POLICIES = [
    ([abort("Bogus")], "[0].event", "invalid policy event"),
    ([abort("PodFailed", "OutOfSync")], "[0].events[1]", "invalid policy event"),
    ([policy("SyncJob", "PodFailed")], "[0]", "invalid policy action"),
    ([policy(None, "PodFailed")], "[0]", "invalid policy action"),
    ([abort()], "[0]", "either events or an exitCode"),
    ([abort("PodFailed", exit_code=1)], "[0]", "either events or an exitCode"),
    ([abort(exit_code=0)], "[0].exitCode", "0 is not a valid error code"),
    ([abort("*"), abort("PodFailed")], "", "no other event"),
    ([abort("*", "PodFailed")], "", "no other event"),
    *(([abort(event), abort(event, event)], "", "duplicate event") for event in (*EVENTS, "*")),
]
REFUSED = [
    *(
        (manifest, field + part, message)
        for policies, part, message in BAD_POLICIES
        for field, manifest in at_both_levels(policies)
    ),
    (job("j", policies=by_exit_code(1) * 2), "spec.policies", "duplicate exitCode"),
    (job("j" * 64), "metadata.name", "63"),
    (job("j") | {"spec": None}, "spec", "Required"),
    (job("j") | {"spec": {}}, "spec.tasks", "Required"),
    (job("j") | {"spec": {"tasks": []}}, "spec.tasks", "at least 1"),
    (job("j", task("a"), task("b"), task("a")), "spec.tasks", "duplicated task name"),
    (job("j", task("Main")), "spec.tasks[0].name", "should match"),
    (job("j", task(minAvailable=2)), "spec.tasks[0]", "greater than 'replicas'"),
    (job("j", task("a", None, minAvailable=1)), "spec.tasks[0]", "greater than 'replicas'"),
    (job("j", networkTopology=BOTH_TIERS), "spec.networkTopology", "highestTierName"),
    (
        job("j", task("a", 4, partitionPolicy=HALVES | {"networkTopology": BOTH_TIERS})),
        "spec.tasks[0].partitionPolicy.networkTopology",
        "highestTierName",
    ),
    (job("j", volumes=[VOLUME, VOLUME]), "spec.volumes[1]", "Duplicate"),
    (job("j", volumes=[{"mountPath": "/in"}]), "spec.volumes[0]", "volumeClaimName"),
    (cron_job("c" * 53), "metadata.name", "52"),
    (cron_job("c", ""), "spec.schedule", "at least 1"),
    (cron_job("c", "CRON_TZ=UTC * * * * *"), "spec.schedule", "timeZone"),
    (cron_job("c", timeZone="LOCAL"), "spec.timeZone", "not Local"),
]
EACH_EVENT = [abort(event) for event in EVENTS]
TAKEN = [
    *FULL.values(),
    *(job("j", policies=[policy(action, "*")]) for action in ACTIONS),
    *(
        manifest
        for policies in (
            EACH_EVENT + by_exit_code(25),
            [abort(*EVENTS) | {"event": EVENTS[0]}],
            [abort("*"), abort(exit_code=-1) | {"events": []}],
            [policy("Unchecked", exit_code=1)],
        )
        for _, manifest in at_both_levels(policies)
    ),
    job("j", policies=EACH_EVENT + by_exit_code(255)),
    job("j", *(task(f"t{index}", policies=EACH_EVENT) for index in range(1000)), minAvailable=1000),
    job("j", task(None), task(None, None, minAvailable=0), minAvailable=0),
    job("j", task("a", 4, minAvailable=3, partitionPolicy=HALVES)),
    job("j", networkTopology=TOPOLOGY | {"highestTierName": ""}),
    job("j" * 63),
    cron_job("c" * 52),
]


@pytest.fixture
def cluster(job_cluster):
    return job_cluster


def stored(api, manifest):
    created = api.create(manifest)
    if "status" not in manifest:
        return created
    return api.patch(f"{object_path(manifest)}/status", {"status": manifest["status"]})


def content(manifest):
    return manifest | {"metadata": None}


@pytest.mark.parametrize("kind", FULL)
def test_no_field_is_pruned(cluster, kind):
    assert content(stored(cluster.api, FULL[kind])) == content(FULL[kind])


@pytest.mark.parametrize("kind", GO_ZERO_STATUSES)
def test_the_zero_values_of_go_clients_are_taken(cluster, kind):
    created = cluster.api.create(FULL[kind])

    cluster.api.overwrite(f"{object_path(created)}/status", {"/status": GO_ZERO_STATUSES[kind]})


def test_defaults_are_filled_in(cluster):
    defaulted = job_spec(queue="default", maxRetry=3)
    partitions = {"totalPartitions": 1, "partitionSize": 1, "networkTopology": {}}

    assert cluster.api.create(job("j"))["spec"] == defaulted
    assert cluster.api.create(job_template("t"))["spec"] == defaulted
    assert cluster.api.create(cron_job("c"))["spec"] == {
        "schedule": "* * * * *",
        "jobTemplate": {"spec": defaulted},
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    }
    (split,) = cluster.api.create(job("p", task(partitionPolicy=partitions)))["spec"]["tasks"]
    assert split["partitionPolicy"] == partitions | {
        "minPartitions": 0,
        "networkTopology": {"mode": "hard"},
    }


def refusal_of(api, manifest):
    try:
        api.post(f"{collection_path(manifest)}?dryRun=All", manifest)
    except ApiError as error:
        if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
            raise
        return str(error)
    return ""


def check_rules(api):
    for manifest, field, message in REFUSED:
        refusal = refusal_of(api, manifest)
        assert f"{field}: " in refusal, manifest
        assert message in refusal, manifest
    for manifest in TAKEN:
        assert refusal_of(api, manifest) == ""


def test_a_bad_spec_is_refused_with_its_field_named_and_a_good_one_is_taken(cluster):
    check_rules(cluster.api)


def test_the_rules_hold_on_the_oldest_supported_kubernetes():
    with control_plane(OLDEST_MINOR) as plane:
        volcano.install_crds(plane.api)

        check_rules(plane.api)


def test_a_job_can_be_scaled_but_keeps_its_queue_and_its_tasks(cluster):
    volume = {"mountPath": "/out", "volumeClaim": CLAIM}
    cluster.create(job("j", task(None), volumes=[volume]))

    cluster.patch_job("j", tasks=[task("default0", 3)], minAvailable=2, priorityClassName="high")
    cluster.patch_job("j", volumes=[volume | {"volumeClaimName": "j-pvc-generated"}])

    with pytest.raises(ApiError, match=r"spec\.queue.*may not change the queue"):
        cluster.patch_job("j", queue="other")
    with pytest.raises(ApiError, match=r"spec\.tasks.*may not add or remove tasks"):
        cluster.patch_job("j", tasks=[task("default0", 3), task("more")])


def test_kubectl_knows_volcanos_short_names_and_columns(cluster):
    for manifest in FULL.values():
        stored(cluster.api, manifest)

    def table(*arguments):
        return [line.split() for line in cluster.plane.kubectl("get", *arguments).splitlines()]

    headings, row = table("vcjob", "-owide")
    assert headings == ["NAME", "STATUS", "MINAVAILABLE", "RUNNINGS", "AGE", "QUEUE"]
    assert row[:4] + row[5:] == ["full", "Running", "3", "1", "research.vision"]
    headings, row = table("jf")
    assert (headings, row[:2]) == (["NAME", "STATUS", "AGE"], ["full", "Succeed"])
    assert len(table("vj,cronvcjob,jt", "-oname")) == 3
    assert table("cronvj", "-oname") == [["cronjob.batch.volcano.sh/full"]]


def test_a_scenario_plays_the_kubelet(cluster):
    names = ("runs", "succeeds", "fails", "rejected")
    cluster.create(
        node("n"), *(pod(name, {}, {}, labels={JOB_NAME: "j"}, nodeName="n") for name in names)
    )

    cluster.run_pods("runs", "succeeds", "fails")
    cluster.succeed_pods("succeeds")
    cluster.fail_pod("fails", 0, 3)
    cluster.reject_pod("rejected", "OutOfcpu")

    pods = cluster.wait_for_job_pods("j", len(names))
    statuses = [pods[name]["status"] for name in names]
    assert [each["phase"] for each in statuses] == ["Running", "Succeeded", "Failed", "Failed"]
    states = [each["state"] for each in pods["fails"]["status"]["containerStatuses"]]
    assert [each["terminated"]["exitCode"] for each in states] == [0, 3]
    assert pods["rejected"]["status"]["reason"] == "OutOfcpu"
    cluster.delete_pod("runs", grace_seconds=30)
    assert cluster.finish_deletions() == ["runs"]
    assert "runs" not in cluster.job_pods("j")


def test_a_scenario_leaves_nothing_behind(batch_plane, tmp_path):
    own = {"apiVersion": "v1", "metadata": {"name": "made", "namespace": "default"}}
    network_policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"}

    with job_scenario(batch_plane, tmp_path) as cluster:
        cluster.create(*FULL.values(), own | {"kind": "ConfigMap"}, own | {"kind": "Secret"})
        cluster.create(own | {"kind": "Service", "spec": {"clusterIP": "None"}})
        cluster.create(own | network_policy | {"spec": {"podSelector": {}}})
        cluster.create(own | {"kind": "PersistentVolumeClaim", "spec": CLAIM})
        cluster.command_job("full", "AbortJob")

    paths = (ALL_PODS, "/api/v1/persistentvolumeclaims", *PLUGIN_COLLECTIONS, *volcano.COLLECTIONS)
    left = {each["metadata"]["name"] for path in paths for each in batch_plane.api.items(path)}
    assert not left & {"made", "full"}
    assert batch_plane.api.items(volcano.COMMANDS) == []
