"""CronJobs. No test waits for the clock: each names a time of day that has just gone by."""

from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from zoneinfo import ZoneInfo

import pytest

from testbed import volcano
from testbed.faults import Fail, match
from testbed.jobs import cron_job, cron_job_path, job_path, job_spec

JOBS = f"/apis/{volcano.BATCH}/namespaces/default/jobs"
START = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(hours=1)


def moment(minute):
    return START + timedelta(minutes=minute)


def stamp(time):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def daily_at(minute, zone=UTC):
    return moment(minute).astimezone(zone).strftime("%M %H * * *")


def job_name(name, minute):
    return f"{name}-{int(moment(minute).timestamp()) // 60}"


@pytest.fixture
def cluster(job_cluster):
    job_cluster.start_controller()
    return job_cluster


def create_overdue(cluster, name, schedule=None, days=0, **options):
    """By default it is due at minute 0."""
    cluster.create(cron_job(name, schedule or daily_at(0), **options))
    last = stamp(moment(-1) - timedelta(days))
    cluster.api.patch(f"{cron_job_path(name)}/status", {"status": {"lastScheduleTime": last}})


def patch(cluster, name, **spec):
    cluster.api.patch(cron_job_path(name), {"spec": spec})


def status_of(cluster, name):
    return cluster.api.get(cron_job_path(name)).get("status", {})


def jobs_of(cluster, name):
    names = (each["metadata"]["name"] for each in cluster.api.items(JOBS))
    return [each for each in names if each.startswith(f"{name}-")]


def wait_for_jobs(cluster, name, *minutes):
    """Just these exist, and the last one's time is in the status."""
    cluster.until_equal(
        lambda: (jobs_of(cluster, name), status_of(cluster, name).get("lastScheduleTime")),
        ([job_name(name, minute) for minute in minutes], stamp(moment(minutes[-1]))),
    )


def active(cluster, name):
    return [each["name"] for each in status_of(cluster, name).get("active", [])]


def test_of_the_times_that_were_missed_the_latest_runs_by_the_zones_clock(cluster):
    metadata = {"labels": {"team": "a"}, "annotations": {"note": "b"}}
    zone = "Asia/Kathmandu"
    create_overdue(cluster, "utc", days=400, template=job_spec(maxRetry=7), job_metadata=metadata)
    create_overdue(cluster, "zoned", daily_at(0, ZoneInfo(zone)), days=3, timeZone=zone)

    wait_for_jobs(cluster, "utc", 0)
    wait_for_jobs(cluster, "zoned", 0)

    made = cluster.job(job_name("utc", 0))
    assert (made["spec"]["maxRetry"], made["metadata"]["labels"]) == (7, {"team": "a"})
    assert made["metadata"]["annotations"] == {
        "note": "b",
        "volcano.sh/cronjob-scheduled-timestamp": stamp(START),
    }
    assert made["metadata"]["ownerReferences"][0]["name"] == "utc"
    assert active(cluster, "utc") == [job_name("utc", 0)]


def test_concurrency_policies(cluster):
    for name in ("allow", "forbid", "replace"):
        create_overdue(cluster, name, concurrencyPolicy=name.title())
        wait_for_jobs(cluster, name, 0)
        patch(cluster, name, schedule=daily_at(1))

    wait_for_jobs(cluster, "allow", 0, 1)
    wait_for_jobs(cluster, "replace", 1)
    cluster.wait_for_event("forbid", "JobAlreadyActive")
    wait_for_jobs(cluster, "forbid", 0)

    cluster.command_job(job_name("forbid", 0), "CompleteJob")
    wait_for_jobs(cluster, "forbid", 0, 1)
    assert active(cluster, "forbid") == [job_name("forbid", 1)]
    assert "lastSuccessfulTime" in status_of(cluster, "forbid")


def test_history_keeps_the_newest_of_each_outcome_and_no_time_runs_twice(cluster):
    create_overdue(cluster, "c", successfulJobsHistoryLimit=2)
    actions = ("Complete", "Terminate", "Complete", "Terminate", "Complete")
    for minute, action in enumerate(actions):
        patch(cluster, "c", schedule=daily_at(minute))
        name = job_name("c", minute)
        cluster.until(lambda name=name: cluster.find(job_path(name)), name)
        cluster.command_job(name, f"{action}Job")
    wait_for_jobs(cluster, "c", 2, 3, 4)

    patch(cluster, "c", successfulJobsHistoryLimit=0, failedJobsHistoryLimit=0)
    cluster.until_equal(lambda: jobs_of(cluster, "c"), [])
    patch(cluster, "c", schedule=daily_at(5))
    wait_for_jobs(cluster, "c", 5)


def test_nothing_starts_while_it_is_suspended_late_or_invalid(cluster):
    create_overdue(cluster, "suspended", suspend=True)
    create_overdue(cluster, "late", startingDeadlineSeconds=60)
    create_overdue(cluster, "invalid", timeZone="Mars/Olympus")
    cluster.create(cron_job("fresh", daily_at(0)), cron_job("ticking", "@every 1s"))

    assert stamp(START) in cluster.wait_for_event("late", "MissSchedule")["message"]
    assert "spec.timeZone" in cluster.wait_for_event("invalid", "InvalidSpec")["message"]
    cluster.until(lambda: jobs_of(cluster, "ticking"), "the controller to wake by the clock")
    assert [jobs_of(cluster, name) for name in ("suspended", "late", "invalid", "fresh")] == [
        []
    ] * 4

    patch(cluster, "suspended", suspend=False)
    patch(cluster, "late", startingDeadlineSeconds=86400)
    patch(cluster, "invalid", timeZone="UTC")
    for name in ("suspended", "late", "invalid"):
        wait_for_jobs(cluster, name, 0)


def test_a_job_that_is_refused_holds_up_neither_the_status_nor_the_history(job_cluster):
    cluster = job_cluster
    proxy = cluster.start_proxy()
    cluster.start_controller(via=proxy)
    create_overdue(cluster, "c", successfulJobsHistoryLimit=0)
    wait_for_jobs(cluster, "c", 0)
    proxy.inject(Fail(match("POST", JOBS), HTTPStatus.FORBIDDEN))
    patch(cluster, "c", schedule=daily_at(1))
    cluster.wait_for_event("c", "FailedCreate")

    cluster.command_job(job_name("c", 0), "CompleteJob")

    cluster.until_equal(lambda: (jobs_of(cluster, "c"), active(cluster, "c")), ([], []))
    proxy.heal()
    wait_for_jobs(cluster, "c", 1)
