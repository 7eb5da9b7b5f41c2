"""Jobs while the controller is down, is lied to by its watches, or is refused by the API server."""

import json
from functools import partial
from http import HTTPStatus

import pytest

from testbed import jobs, kubelet, volcano
from testbed.api import object_path, pod_path
from testbed.faults import DropReply, Expire, Fail, Hold, HoldReply, Stall, match
from testbed.jobs import policy, task
from testbed.manifests import pod

from .lives import JOB_STATUS_WRITES, LINGERING, MEMORY, owner_reference
from .traffic import POD_LISTS, POD_WATCHES, WRITES

ALL = "a-0 a-1 b-0"
RESTART = [policy("RestartJob", "PodFailed", "PodEvicted")]
TERMINATE = [policy("TerminateJob", "*")]
POD_CREATES = match("POST", ".*/pods")
POD_DELETES = match("DELETE", ".*/pods/.*")
JOB_WATCHES = match("GET", volcano.JOBS, watch=True)


def memory_of(life):
    return json.loads(life.status()["controlledResources"][MEMORY])


def expect_one_restart(life):
    """Running the new pods shows that no second restart was on its way."""
    life.expect_pods(new=ALL)
    life.start()
    life.expect("Running", retryCount=1, version=1)


def test_what_happened_while_it_was_down_is_acted_on_once(job_cluster, lives):
    allot = job_cluster.start_controller()
    failed, vanished, both = (lives.start(name, policies=RESTART) for name in ("f", "v", "both"))
    finished = lives.start("finished", policies=[policy("AbortJob", "PodEvicted")])
    finished.succeed("a-0")
    finished.fail("a-1")
    finished.expect("Running", succeeded=1, failed=1)
    in_order = [policy("CompleteJob", "TaskCompleted"), *RESTART]
    led = lives.start("led", policies=in_order)
    last = lives.start("last", policies=RESTART, maxRetry=1)
    job_cluster.kill(allot)

    failed.fail("a-0")
    vanished.delete("a-0")
    both.fail("a-0 a-1")
    both.delete("b-0")
    finished.delete("a-0 a-1")
    led.succeed("b-0")
    led.fail("a-0 a-1")
    last.fail("a-0 a-1")
    job_cluster.start_controller()

    for life in (failed, vanished, both):
        expect_one_restart(life)
    finished.succeed("b-0")
    finished.expect("Failed", succeeded=2, failed=1)
    finished.expect_pods("b-0")
    led.expect("Completed", retryCount=0)
    last.expect("Failed", failed=2)
    last.expect_pods("a-0 a-1")


def test_pods_that_end_and_go_between_two_looks_count_once(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    life = lives.start("j", policies=RESTART)
    done = lives.start("done", task("a"), policies=RESTART)
    witness = lives.start("witness", task("a"))
    busy = proxy.inject(HoldReply(match("DELETE", ".*/commands/.*")))
    for each in (life, done):
        job_cluster.command_job(each.name, "SyncJob")
    job_cluster.wait_for_hits(busy, 2)

    life.fail("a-0 a-1")
    life.delete("a-0 a-1")
    done.succeed("a-0")
    done.delete("a-0")
    witness.succeed("a-0")
    witness.expect("Completed")
    busy.lift()

    expect_one_restart(life)
    done.expect("Completed", retryCount=0)


def test_a_timeout_survives_a_restart(job_cluster, lives):
    allot = job_cluster.start_controller()
    life = lives.start("j", policies=[policy("AbortJob", "PodEvicted", timeout="1h")])
    life.delete("a-0")
    life.expect("Pending", pending=1)
    job_cluster.kill(allot)

    # Nothing but the stored timer tells of the eviction now. Let all but a second of it pass.
    memory = memory_of(life)
    memory["timers"][0]["due"] -= 3599 * 1000
    stored = {"controlledResources": {MEMORY: json.dumps(memory)}}
    job_cluster.api.patch(f"{jobs.job_path('j')}/status", {"status": stored})
    job_cluster.start_controller()

    life.expect("Aborted", "PodEvicted")


@pytest.mark.parametrize(
    "step",
    [JOB_STATUS_WRITES, POD_DELETES, match("POST", ".*/podgroups"), POD_CREATES],
    ids=["status", "deletions", "group", "pods"],
)
def test_a_restart_that_is_cut_short_is_finished_once(job_cluster, lives, step):
    proxy = job_cluster.start_proxy()
    allot = job_cluster.start_controller(via=proxy)
    life = lives.start("j")
    unanswered = proxy.inject(HoldReply(step))

    order = job_cluster.command_job("j", "RestartJob")
    job_cluster.wait_for_hits(unanswered)
    job_cluster.kill(allot)
    job_cluster.start_controller()

    job_cluster.wait_until_gone(object_path(order))
    expect_one_restart(life)


@pytest.mark.parametrize(
    "fault",
    [partial(Fail, status=HTTPStatus.INTERNAL_SERVER_ERROR), DropReply],
    ids=["errors", "lost replies"],
)
def test_failing_requests_change_nothing_in_a_jobs_life(job_cluster, lives, fault):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    life = lives.start("j", policies=RESTART)
    kinds = [
        match("GET", ".*/pods/.*"),
        JOB_STATUS_WRITES,
        POD_DELETES,
        match("DELETE", ".*/podgroups/.*"),
        match("POST", ".*/podgroups"),
        POD_CREATES,
    ]
    injected = [proxy.inject(fault(matches, times=1)) for matches in kinds]

    life.fail("a-0")
    expect_one_restart(life)
    life.succeed(ALL)

    life.expect("Completed", succeeded=3, retryCount=1)
    assert all(each.hits for each in injected)


def test_an_action_has_one_event_whichever_of_its_writes_fail(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    allot = job_cluster.start_controller(via=proxy)
    life = lives.start("j", policies=TERMINATE)
    for step in (JOB_STATUS_WRITES, POD_DELETES):
        proxy.inject(Fail(step, HTTPStatus.SERVICE_UNAVAILABLE, times=1))

    life.fail("a-0")
    life.expect("Terminated")

    job_cluster.wait_for_event("j", "ExecuteAction")
    assert allot.log().count("TerminateJob, as pod j-a-0 failed") == 1


def test_lasting_refusals_are_shown_and_outlasted(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    allot = job_cluster.start_controller(via=proxy)
    space = "/api/v1/namespaces/default"
    full = {"hard": {"pods": "2"}, "used": {"pods": "0"}}
    limit = {"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": full["hard"]}}
    job_cluster.create(limit | {"metadata": {"name": "few", "namespace": "default"}})
    job_cluster.api.patch(f"{space}/resourcequotas/few/status", {"status": full})
    broken = proxy.inject(Fail(POD_CREATES, HTTPStatus.INTERNAL_SERVER_ERROR))

    life = lives.create("j", policies=TERMINATE)
    life.expect("Pending", "FailedCreate", pending=0)
    assert "injected" in life.status()["state"]["message"]
    broken.lift()
    life.set_group_phase("Running")  # Any news ends the pause.
    life.expect("Pending", "FailedCreate", pending=2)
    job_cluster.until(lambda: "quota" in life.status()["state"].get("message", ""), "the reason")
    job_cluster.api.delete(f"{space}/resourcequotas/few")

    life.start()
    assert "reason" not in life.status()["state"]
    assert allot.metric("allot_reconcile_refusals_total") >= 2


def test_a_rejected_pod_is_made_again_ever_later_and_meets_no_policy(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    life = lives.create("j", policies=TERMINATE)
    life.expect_all_made()

    for least_pause_seconds, reason in ((1, "UnexpectedAdmissionError"), (2, "OutOfcpu")):
        before = proxy.requests[-1].received_at
        life.reject("a-0", reason)
        life.expect_pods("a-1 b-0", "a-0")
        assert proxy.seen(POD_CREATES)[-1].received_at - before >= least_pause_seconds - 0.05
        life.mark()

    life.start()
    life.expect("Running", retryCount=0, failed=0)
    assert "rejections" not in memory_of(life)
    job_cluster.wait_for_event("j", "PodRejected")


def test_a_create_that_lands_late_in_a_rejected_pods_place_is_kept(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    allot = job_cluster.start_controller(via=proxy)
    life = lives.create("j", policies=TERMINATE)
    life.expect_all_made()
    first_create = json.loads(proxy.seen(lambda r: POD_CREATES(r) and b'"j-a-0"' in r.body)[0].body)
    deletion = proxy.inject(Hold(POD_DELETES))
    life.reject("a-0")
    job_cluster.wait_for_hits(deletion)
    job_cluster.kill(allot)
    life.delete("a-0")
    job_cluster.create(first_create)
    life.mark().run(ALL)

    job_cluster.start_controller()

    life.expect("Running", running=3)
    life.expect_pods(ALL)


def test_a_lagging_or_expired_watch_neither_doubles_nor_loses_a_pod(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    stall = proxy.inject(Stall(POD_WATCHES))
    life = lives.create("j", policies=RESTART)
    life.expect_all_made()
    calm = lives.create("calm", policies=TERMINATE)
    calm.expect_all_made()
    assert len(proxy.seen(POD_CREATES)) == 6

    life.delete("a-0")
    calm.run(ALL)
    proxy.inject(Expire(POD_WATCHES, times=1))
    proxy.cut_watches(POD_WATCHES)
    proxy.inject(Expire(JOB_WATCHES, times=1))
    proxy.cut_watches(JOB_WATCHES)
    stall.lift()

    expect_one_restart(life)
    calm.expect("Running")
    calm.expect_pods(ALL)
    assert len(proxy.seen(POD_LISTS)) == 2


def test_nothing_is_ended_on_the_word_of_a_stale_cache(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    stall = proxy.inject(Stall(POD_WATCHES))
    look = proxy.inject(Hold(match("GET", pod_path("j-a-0"))))
    life = lives.create("j", task("a"), policies=[policy("AbortJob", "PodPending", timeout="1ms")])

    job_cluster.wait_for_hits(look)
    life.run("a-0")
    look.lift()
    job_cluster.wait_for_requests(proxy, match("GET", pod_path("j-a-0")))
    stall.lift()

    life.expect_phases("Pending Running")


def test_a_pod_that_loses_the_jobs_label_counts_as_evicted(job_cluster, lives):
    job_cluster.start_controller()
    life = lives.start("j", policies=TERMINATE)

    job_cluster.label_pod("j-a-0", **{jobs.JOB_NAME: None})

    life.expect("Terminated", "PodEvicted")


def test_a_job_made_again_owes_nothing_to_its_namesake(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    old = lives.start("j", policies=RESTART)
    stall = proxy.inject(Stall(JOB_WATCHES))
    job_cluster.api.delete(jobs.job_path("j"))
    new = lives.create("j", policies=TERMINATE)

    old.fail("a-0")
    job_cluster.until(lambda: proxy.seen(lambda r: r.status == HTTPStatus.CONFLICT), "a conflict")
    stall.lift()
    old.command("AbortJob")
    new.expect("Pending", "FailedCreate", pending=0)
    old.expect_pods(ALL)
    old.delete(ALL)  # As the garbage collector would.

    new.start()
    new.expect("Running", retryCount=0, version=0)


def test_a_deleted_job_gets_no_new_group_on_the_word_of_a_stale_cache(job_cluster, lives):
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)
    life = lives.start("j")
    group = life.group()
    proxy.inject(Stall(JOB_WATCHES))

    job_cluster.api.delete(jobs.job_path("j"))
    job_cluster.api.delete(volcano.pod_group_path(group["metadata"]["name"]))

    job_cluster.wait_for_requests(proxy, match("GET", jobs.job_path("j")), 2)
    assert len(proxy.seen(match("POST", ".*/podgroups"))) == 1


def leave_as_volcano(cluster, name, status, pods, **spec):
    """`pods` has the status of each, and the Job's version when it was made."""
    job = cluster.api.create(jobs.job(name, task("a", len(pods)), **spec))
    owned = {"ownerReferences": [owner_reference(job)]}
    group = volcano.pod_group(f"{name}-{job['metadata']['uid']}", len(pods))
    group["metadata"] |= owned
    if status["state"]["phase"] == "Running":
        cluster.create(group)
    for index, (status_of, version) in enumerate(pods):
        marks = {"labels": {jobs.JOB_NAME: name}, "annotations": {jobs.JOB_VERSION: str(version)}}
        made = pod(f"{name}-a-{index}", **marks, **LINGERING)
        made["metadata"] |= owned
        cluster.create(made)
        cluster.api.patch(f"{object_path(made)}/status", {"status": status_of(made)})
    return cluster.api.patch(f"{object_path(job)}/status", {"status": status})


def test_jobs_that_volcano_left_go_on_as_they_are(job_cluster, lives):
    def left(name, phase, *pods, **spec):
        state = {"phase": phase, "lastTransitionTime": "2020-01-01T00:00:00Z"}
        status = {"state": state, "version": 1, "retryCount": 1}
        return lives.follow(leave_as_volcano(job_cluster, name, status, pods, **spec))

    def failed(made):
        return kubelet.ended_status(made, [1])

    running, succeeded = kubelet.running_status, kubelet.ended_status
    calm = left("calm", "Running", (running, 1), (succeeded, 1), (failed, 0), policies=TERMINATE)
    unseen = left("unseen", "Running", (running, 1), (failed, 1), policies=TERMINATE)
    restarting = left("restarting", "Restarting", (running, 0), policies=TERMINATE)
    restarting.delete("a-0", 3600)
    suspended = left("suspended", "Aborted", (succeeded, 0), (failed, 0), policies=TERMINATE)
    done = left("done", "Completed", (succeeded, 0))
    expired = left("expired", "Failed", (failed, 0), ttlSecondsAfterFinished=60)
    group_uid = calm.group()["metadata"]["uid"]
    proxy = job_cluster.start_proxy()
    job_cluster.start_controller(via=proxy)

    calm.expect("Running", running=1, succeeded=1, failed=1, retryCount=1, version=1)
    calm.expect_pods("a-0 a-1 a-2")
    assert calm.group()["metadata"]["uid"] == group_uid
    unseen.expect("Terminating", "PodFailed")
    restarting.expect("Restarting", terminating=1)
    restarting.let_go("a-0")
    restarting.expect("Pending", pending=1, retryCount=1)
    suspended.command("ResumeJob")
    suspended.expect_pods("a-0", "a-1")
    expired.expect_deletion()
    done.expect_pods("a-0")
    assert [each for each in proxy.seen(WRITES) if "/done" in each.path] == []
