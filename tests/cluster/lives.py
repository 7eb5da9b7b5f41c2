"""Leads single Jobs through their lives. The test plays the scheduler, the kubelet and the user."""

import contextlib
import itertools
from collections import defaultdict

from testbed import jobs, kubelet, volcano
from testbed.api import ApiError, object_path, pod_path
from testbed.faults import match
from testbed.watch import Follower

from .scenario import is_terminating

# A pod that is on a node stays, once deleted, until the test lets it go.
LINGERING = {"nodeName": "somewhere"}
MEMORY = "allot.dev/memory"
JOB_STATUS_WRITES = match("PATCH", ".*/jobs/[^/]+/status")


def owner_reference(job):
    return {
        "apiVersion": volcano.BATCH,
        "kind": "Job",
        "name": job["metadata"]["name"],
        "uid": job["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }


def phase_of(job):
    return job.get("status", {}).get("state", {}).get("phase")


class Lives:
    """Admits every PodGroup, and keeps every version of every Job."""

    def __init__(self, cluster, cleanup):
        self.cluster = cluster
        self.versions = defaultdict(list)
        cleanup.enter_context(Follower(cluster.api, volcano.JOBS, self._keep))
        cleanup.enter_context(Follower(cluster.api, volcano.POD_GROUPS, self._admit))

    def create(self, name, *tasks, **spec):
        """By default it has the pods a-0, a-1 and b-0."""
        tasks = tasks or (jobs.task("a", 2), jobs.task("b"))
        return Life(self, self.cluster.api.create(jobs.job(name, *tasks, **spec)))

    def follow(self, job):
        return Life(self, job).mark()

    def start(self, name, *tasks, **spec):
        return self.create(name, *tasks, **spec).start()

    def _keep(self, event):
        self.versions[event.object["metadata"]["uid"]].append(event.object)

    def _admit(self, event):
        if event.type == "ADDED":
            try:
                self.cluster.api.patch(object_path(event.object), {"status": {"phase": "Inqueue"}})
            except ApiError as error:
                if error.status not in kubelet.OVERTAKEN:
                    raise


@contextlib.contextmanager
def lives_in(cluster):
    with contextlib.ExitStack() as cleanup:
        yield Lives(cluster, cleanup)


class Life:
    """Pods go by their names without the Job's, as "a-0" does. Several are given in one text."""

    def __init__(self, lives, job):
        self.cluster = lives.cluster
        self.name = job["metadata"]["name"]
        self.job = job
        self.versions = lives.versions[job["metadata"]["uid"]]
        self._marked_pods = {}
        self._marked_version = 0

    def start(self):
        """Run all its pods."""
        self.expect_all_made()
        self.run(" ".join(self._marked_pods))
        self.expect("Running", running=len(self._marked_pods))
        return self.mark()

    def mark(self):
        """`expect_pods` and `expect_phases` tell what has changed since."""
        self._marked_pods = self.uids()
        self._marked_version = len(self.versions)
        return self

    # Acting

    def run(self, pods, **options):
        self.cluster.run_pods(*self._names(pods), **options)

    def succeed(self, pods):
        self.cluster.succeed_pods(*self._names(pods))

    def fail(self, pods, *exit_codes):
        for name in self._names(pods):
            self.cluster.fail_pod(name, *exit_codes)

    def reject(self, pod, *reason):
        self.cluster.reject_pod(*self._names(pod), *reason)

    def delete(self, pods, grace_seconds=0):
        for name in self._names(pods):
            self.cluster.api.delete(pod_path(name), grace_seconds)

    def let_go(self, pods):
        """Finish the deletion of lingering pods, once that has begun."""
        for name in self._names(pods):
            self.cluster.wait_until_released(name)
            self.cluster.delete_pod(name)

    def command(self, *actions):
        """Each is waited for until it is gone."""
        for action in actions:
            order = self.cluster.api.create(jobs.command(action, self.job))
            self.cluster.wait_until_gone(object_path(order))

    def scale(self, replicas):
        """Of the first task."""
        self.edit({"/spec/tasks/0/replicas": replicas})

    def edit(self, fields):
        self.cluster.api.overwrite(jobs.job_path(self.name), fields)

    def set_group_phase(self, phase):
        self.cluster.api.patch(object_path(self.group()), {"status": {"phase": phase}})

    # Looking

    def status(self):
        return self.versions[-1].get("status", {}) if self.versions else {}

    def group(self):
        return self.cluster.job_group(self.name)

    def pods(self):
        pods = self.cluster.job_pods(self.name)
        return {name.removeprefix(f"{self.name}-"): pod for name, pod in pods.items()}

    def uids(self):
        pods = self.pods().items()
        return {name: pod["metadata"]["uid"] for name, pod in pods if not is_terminating(pod)}

    # Waiting

    def expect(self, phase, reason=None, **counts):
        """A count that the status lacks is 0."""
        wanted = volcano.given({"phase": phase, "reason": reason, **counts})

        def actual():
            status = self.status()
            return {field: (status | status.get("state", {})).get(field, 0) for field in wanted}

        self.cluster.until(
            lambda: actual() == wanted,
            lambda: f"job {self.name} to have {wanted}: {self.status()}",
            poll_seconds=0.01,
        )

    def expect_all_made(self):
        self.expect("Pending", pending=sum(task["replicas"] for task in self.job["spec"]["tasks"]))
        self.mark()

    def expect_pods(self, kept="", new=""):
        """Just these, apart from any that are being deleted."""

        def fates():
            uids = self.uids().items()
            return {
                pod: "kept" if self._marked_pods.get(pod) == uid else "new" for pod, uid in uids
            }

        wanted = dict.fromkeys(kept.split(), "kept") | dict.fromkeys(new.split(), "new")
        self.cluster.until_equal(fates, wanted)

    def expect_phases(self, phases):
        """All that it has been in, from the one at the mark."""

        def seen():
            since = self.versions[max(0, self._marked_version - 1) :]
            return [phase for phase, _ in itertools.groupby(map(phase_of, since)) if phase]

        self.cluster.until_equal(seen, phases.split())

    def expect_no_group(self):
        self.cluster.until(lambda: self.group() is None, f"{self.name}'s PodGroup to go")

    def expect_deletion(self):
        self.cluster.until(lambda: is_terminating(self.versions[-1]), f"{self.name}'s deletion")
        assert self.versions[-1]["metadata"]["finalizers"] == ["foregroundDeletion"]

    def _names(self, pods):
        return [f"{self.name}-{pod}" for pod in pods.split()]
