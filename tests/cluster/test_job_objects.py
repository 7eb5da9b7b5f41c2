"""What a Job looks like to Volcano's users and tools, and what running it costs."""

import copy
import json
import re

from testbed import jobs, volcano
from testbed.api import object_path
from testbed.faults import match
from testbed.jobs import policy, task
from testbed.manifests import GPU, gpu

from .lives import JOB_STATUS_WRITES, MEMORY, owner_reference, phase_of
from .traffic import WRITES


def test_pods_and_their_group_are_marked_as_volcano_marks_them(job_cluster, lives):
    priority = job_cluster.priority_class(7)
    job_cluster.create(volcano.queue("team", state="Open"))
    job_cluster.start_controller("--scheduler-name", "first", "--scheduler-name", "second")
    partitions = {"totalPartitions": 2, "partitionSize": 2, "minPartitions": 1}
    own = {"labels": {"own": "label"}, "annotations": {"own": "note"}}
    of_job = {
        "labels": {"volcano.sh/preemptable": "true", "job": "only"},
        "annotations": {"volcano.sh/jdb-max-unavailable": "1", "job": "only"},
    }
    life = lives.start(
        "j",
        task(None, 1, {"cpu": "500m"}, pod_spec={"schedulerName": "own", "hostNetwork": True}),
        task("w", 4, {"cpu": 1, **gpu()}, partitionPolicy=partitions, **own),
        queue="team",
        priorityClassName=priority,
        **of_job,
    )
    life.command("RestartJob")
    life.expect_pods(new="default0-0 w-0 w-1 w-2 w-3")

    first, worker, group = life.pods()["default0-0"], life.pods()["w-3"], life.group()
    in_both = {
        "volcano.sh/job-name": "j",
        "volcano.sh/queue-name": "team",
        "volcano.sh/task-spec": "w",
        "volcano.sh/task-index": "3",
    }
    assert worker["metadata"]["labels"] == in_both | {
        "own": "label",
        "volcano.sh/job-namespace": "default",
        "volcano.sh/partition-id": "1",
        "volcano.sh/preemptable": "true",
    }
    assert worker["metadata"]["annotations"] == in_both | {
        "own": "note",
        "scheduling.k8s.io/group-name": group["metadata"]["name"],
        "volcano.sh/job-version": "1",
        "volcano.sh/job-retry-count": "1",
        "volcano.sh/template-uid": "j-w",
        "volcano.sh/jdb-max-unavailable": "1",
    }
    assert [each["spec"]["schedulerName"] for each in (first, worker)] == ["own", "first"]
    assert first["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert worker["spec"]["priorityClassName"] == priority
    for each in (worker, group):
        assert each["metadata"]["ownerReferences"] == [owner_reference(life.job)]
    assert of_job.items() <= group["metadata"].items()
    least = group["spec"].pop("minResources")
    assert (least["cpu"], least[GPU]) == ("2500m", "2")
    assert group["spec"] == {
        "queue": "team",
        "priorityClassName": priority,
        "minMember": 3,
        "minTaskMember": {"default0": 1, "w": 2},
        "subGroupPolicy": [
            {
                "name": "w",
                "subGroupSize": 2,
                "minSubGroups": 1,
                "labelSelector": {"matchLabels": {"volcano.sh/task-spec": "w"}},
                "matchLabelKeys": ["volcano.sh/partition-id"],
            }
        ],
    }


def test_the_status_has_volcanos_fields_and_is_written_once_for_each_change(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    allot = job_cluster.start_controller(via=proxy)
    life = lives.start("j", policies=[policy("RestartPod", exit_code=3)])
    life.fail("a-0", 3)
    life.expect_pods("a-1 b-0", "a-0")
    life.expect("Pending", pending=1)
    life.succeed("a-0 b-0")
    life.fail("a-1")
    life.expect("Failed")
    life.expect_no_group()

    status = copy.deepcopy(life.status())
    state = status.pop("state")
    conditions = status.pop("conditions")
    assert [each["status"] for each in conditions] == ["Restarting", "Pending", "Running", "Failed"]
    assert conditions[-1]["lastTransitionTime"] == state["lastTransitionTime"]
    assert state["message"] == "1 pods of task a succeeded, and its minAvailable is 2"
    assert re.fullmatch(r"[\d.ms]+s", status.pop("runningDuration"))
    memory = json.loads(status.pop("controlledResources")[MEMORY])
    assert memory == {"format": 1, "pods": {"a": "1S1F", "b": "1S"}}
    assert status == {
        "minAvailable": 3,
        "succeeded": 2,
        "failed": 1,
        "retryCount": 1,
        "version": 1,
        "taskStatusCount": {
            "a": {"phase": {"Succeeded": 1, "Failed": 1}},
            "b": {"phase": {"Succeeded": 1}},
        },
    }
    event = job_cluster.wait_for_event("j", "ExecuteAction")
    assert event["message"] == "RestartPod, as pod j-a-0 failed with exit code 3"
    assert allot.metric("allot_jobs", phase="Failed") == 1
    failed = {"job_name": "default/j", "queue_name": "default"}
    assert allot.metric("volcano_job_failed_phase_count", **failed) == 1
    job_cluster.stop(allot)
    job_cluster.until_equal(lambda: len(life.versions) - 1, len(proxy.seen(JOB_STATUS_WRITES)))
    assert [phase_of(each) for each in life.versions].count("Failed") == 1
    assert all(request.status < 300 for request in proxy.seen(WRITES))


def test_a_group_follows_scaling_before_the_pods_do(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    life = lives.start("j", task("a", 2, {"cpu": 1}))
    group_writes = match("PATCH", object_path(life.group()))

    for replicas, method in ((3, "POST"), (1, "DELETE")):
        before = len(proxy.requests)
        life.scale(replicas)
        job_cluster.wait_for_job_pods("j", replicas)

        spec = life.group()["spec"]
        assert (spec["minMember"], spec["minTaskMember"]) == (replicas, {"a": replicas})
        assert str(spec["minResources"]["cpu"]) == str(replicas)
        (resize,) = filter(group_writes, proxy.requests[before:])
        of_pods = filter(match(method, ".*/pods(/.*)?"), proxy.requests[before:])
        assert resize.answered_at < min(each.received_at for each in of_pods)


def test_a_group_does_not_wait_for_pods_that_wait_for_it(job_cluster, lives):
    job_cluster.start_controller()
    life = lives.create("j", task("a", 2), task("b", dependsOn={"name": ["a"]}))
    life.expect("Pending", pending=2, minAvailable=3)

    spec = life.group()["spec"]
    assert (spec["minMember"], spec["minTaskMember"]) == (2, {"a": 2, "b": 0})


def test_no_pod_is_made_until_the_queue_is_open_and_has_admitted_the_group(job_cluster):
    job_cluster.create(jobs.job("j", queue="late"))
    job_cluster.start_controller()

    def state():
        return job_cluster.job_status("j").get("state", {})

    job_cluster.until(lambda: "unable to find" in state().get("message", ""), "a missing queue")
    assert (state()["phase"], state()["reason"]) == ("Pending", "QueueNotOpen")
    assert job_cluster.job_group("j") is None

    job_cluster.create(volcano.queue("late"))
    group = job_cluster.until(lambda: job_cluster.job_group("j"), "the PodGroup")
    full = {"type": "Unschedulable", "status": "True", "message": "the queue is full"}
    job_cluster.api.patch(object_path(group), {"status": {"conditions": [full]}})
    assert job_cluster.wait_for_event("j", "PodGroupPending")["message"] == "the queue is full"
    assert job_cluster.job_pods("j") == {}

    job_cluster.admit_job("j")
    job_cluster.wait_for_job_pods("j", 1)


def test_jobs_at_rest_cost_no_writes_even_after_a_restart(job_cluster, lives):
    first = job_cluster.start_controller()
    timed = [policy("AbortJob", "PodFailed", "PodPending", timeout="1h")]
    partitioned = task("a", 2, {"memory": "1536Mi", "cpu": "0.1"})
    partitioned["partitionPolicy"] = {"totalPartitions": 1, "partitionSize": 2}
    lives.start("running", partitioned, task("none", 0), plugins={"svc": [], "env": []})
    lives.create("pending", policies=timed).expect_all_made()
    lives.create("unqueued", queue="nowhere").expect("Pending", "QueueNotOpen")
    lives.create("invalid", minAvailable=9).expect("Failed")
    waiting = lives.start("waiting", policies=timed)
    waiting.fail("a-0")
    waiting.expect("Running", failed=1)
    done = lives.start("done", task("a"), ttlSecondsAfterFinished=3600)
    done.succeed("a-0")
    done.expect("Completed")
    done.expect_no_group()
    job_cluster.stop(first)

    proxy = job_cluster.start_proxy()
    second = job_cluster.start_controller("--watch-timeout", "1", via=proxy)
    job_cluster.until(lambda: second.metric("allot_reconciles_total") >= 6, "a look at each")
    looks = second.metric("allot_reconciles_total")
    job_cluster.wait_for_requests(proxy, match("GET", volcano.JOBS, watch=True), 2)

    assert proxy.seen(WRITES) == []
    assert second.metric("allot_reconciles_total") == looks
