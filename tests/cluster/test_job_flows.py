"""JobFlows and their JobTemplates. Commands stand in for the work of their Jobs."""

from http import HTTPStatus

import pytest

from testbed import volcano
from testbed.faults import Fail, match
from testbed.jobs import flow, job_flow, job_flow_path, job_path, job_template, job_template_path

from .scenario import is_terminating

JOBS = f"/apis/{volcano.BATCH}/namespaces/default/jobs"


@pytest.fixture
def cluster(job_cluster):
    job_cluster.start_controller()
    return job_cluster


def status_of(cluster, name):
    return cluster.api.get(job_flow_path(name)).get("status", {})


def wait_for_flow(cluster, name, phase, **lists):
    """`pending="ab"` stands for the steps a and b in pendingJobs. Other lists must be empty."""

    def seen():
        status = status_of(cluster, name)
        shown = {key: value for key, value in status.items() if key.endswith("Jobs")}
        return status.get("state", {}).get("phase"), shown

    expected = {f"{key}Jobs": [f"{name}-{step}" for step in each] for key, each in lists.items()}
    cluster.until_equal(seen, (phase, expected))


def job_names(cluster):
    return [each["metadata"]["name"] for each in cluster.api.items(JOBS)]


def test_each_step_runs_once_when_all_its_targets_have_completed(cluster):
    cluster.create(*(job_template(name, maxRetry=7) for name in "abc"))
    steps = flow("c", ["a", "b"], patch={"maxRetry": 1}), flow("a"), flow("b")
    cluster.create(job_flow("f", *steps))
    wait_for_flow(cluster, "f", "Pending", pending="ab")

    cluster.command_job("f-a", "CompleteJob")
    wait_for_flow(cluster, "f", "Running", completed="a", pending="b")
    cluster.api.delete(job_path("f-a"))
    cluster.command_job("f-b", "CompleteJob")
    wait_for_flow(cluster, "f", "Running", completed="ab", pending="c")

    assert job_names(cluster) == ["f-b", "f-c"]
    made = cluster.job("f-c")
    marks = {
        "volcano.sh/createdByJobFlow": "default.f",
        "volcano.sh/createdByJobTemplate": "default.c",
    }
    assert made["metadata"]["labels"] == made["metadata"]["annotations"] == marks
    assert made["spec"]["maxRetry"] == 7
    assert "step c" in cluster.wait_for_event("f", "NoEffect")["message"]
    cluster.until_equal(
        lambda: cluster.api.get(job_template_path("c")).get("status"), {"jobDependsOnList": ["f-c"]}
    )

    cluster.command_job("f-c", "CompleteJob")
    wait_for_flow(cluster, "f", "Succeed", completed="abc")
    (entry,) = (each for each in status_of(cluster, "f")["jobStatusList"] if each["name"] == "f-c")
    history = [each["state"] for each in entry["runningHistories"]]
    assert (history[0], history[-1], entry["state"]) == ("Pending", "Completed", "Completed")
    assert job_names(cluster) == ["f-b", "f-c"]


def test_only_a_flow_that_succeeds_deletes_its_jobs(cluster):
    cluster.create(job_template("a"), job_template("b"))
    cluster.create(job_flow("bad", flow("a"), flow("b", ["a"]), jobRetainPolicy="delete"))
    cluster.create(job_flow("good", flow("a"), jobRetainPolicy="delete"))
    wait_for_flow(cluster, "bad", "Pending", pending="a")
    wait_for_flow(cluster, "good", "Pending", pending="a")

    cluster.command_job("bad-a", "TerminateJob")
    wait_for_flow(cluster, "bad", "Failed", terminated="a")
    cluster.command_job("good-a", "CompleteJob")

    cluster.wait_until_gone(job_path("good-a"))
    wait_for_flow(cluster, "good", "Succeed", completed="a")
    assert job_names(cluster) == ["bad-a"]


def test_a_flow_waits_for_a_template_and_for_its_own_mending(cluster):
    cluster.create(job_flow("f", flow("a", ["a"])))
    wait_for_flow(cluster, "f", "Failed")
    assert "spec.flows" in cluster.wait_for_event("f", "InvalidSpec")["message"]

    cluster.api.patch(job_flow_path("f"), {"spec": {"flows": [flow("a")]}})
    cluster.wait_for_event("f", "TemplateMissing")
    cluster.create(job_template("a"))

    wait_for_flow(cluster, "f", "Pending", pending="a")


def test_a_step_outlives_its_ttl_until_the_flow_has_recorded_its_end(job_cluster):
    cluster = job_cluster
    proxy = cluster.start_proxy()
    cluster.start_controller(via=proxy)
    cluster.create(job_template("a", ttlSecondsAfterFinished=0), job_flow("f", flow("a")))
    wait_for_flow(cluster, "f", "Pending", pending="a")
    writes = match("PATCH", f"{job_flow_path('f')}/status")
    proxy.inject(Fail(writes, HTTPStatus.INTERNAL_SERVER_ERROR))

    cluster.command_job("f-a", "CompleteJob")
    cluster.wait_for_job("f-a", "Completed")
    cluster.wait_for_requests(proxy, writes)

    assert not is_terminating(cluster.job("f-a"))
    proxy.heal()
    wait_for_flow(cluster, "f", "Succeed", completed="a")
    cluster.until(lambda: is_terminating(cluster.job("f-a")), "the Job to expire")
