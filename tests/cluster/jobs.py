"""Scenarios with `allot controller`, in which the test plays the kubelet of the Jobs' pods."""

import contextlib

from testbed import jobs, kubelet, volcano
from testbed.allot import CONTROLLER
from testbed.api import ALL_PODS, object_path, pod_path

from .batch import BatchScenario, empty_batch
from .scenario import is_terminating, remove

# What plugins make. Claims go with every scenario.
PLUGIN_COLLECTIONS = (
    "/api/v1/services",
    "/api/v1/configmaps",
    "/api/v1/secrets",
    "/apis/networking.k8s.io/v1/networkpolicies",
)
API_SERVERS_SERVICE = ("Service", "default", "kubernetes")


@contextlib.contextmanager
def job_scenario(plane, folder):
    volcano.install_crds(plane.api)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(empty_jobs, plane)
        cluster = JobScenario(plane, folder, cleanup)
        yield cluster
        cluster.check_promises()


def empty_jobs(plane):
    api = plane.api
    empty_batch(plane)
    for path in PLUGIN_COLLECTIONS:
        listing = api.get(path)
        kind = listing["kind"].removesuffix("List")
        for item in listing["items"]:
            namespace, name = item["metadata"]["namespace"], item["metadata"]["name"]
            if not namespace.startswith("kube-") and (kind, namespace, name) != API_SERVERS_SERVICE:
                remove(api, {"apiVersion": listing["apiVersion"], "kind": kind} | item)


class JobScenario(BatchScenario):
    """No garbage collector runs unless `start_controllers` is called."""

    def start_controller(self, *flags, **options):
        return self.start(*flags, role=CONTROLLER, **options)

    # Changing the cluster

    def patch_job(self, name, namespace="default", **spec):
        self.api.patch(jobs.job_path(name, namespace), {"spec": spec})

    def command_job(self, name, action, namespace="default"):
        return self.api.create(jobs.command(action, self.job(name, namespace)))

    def command_queue(self, name, action):
        return self.api.create(jobs.command(action, self.api.get(volcano.queue_path(name))))

    def admit_job(self, name, namespace="default"):
        """Let a Job's PodGroup into its queue, where no scheduler runs to do so."""
        group = self.until(lambda: self.job_group(name, namespace), f"{name}'s PodGroup")
        self.api.patch(object_path(group), {"status": {"phase": "Inqueue"}})

    # Playing the kubelet. Each waits for its pods to exist, but not for them to be bound.

    def run_pods(self, *names, namespace="default", **options):
        """`options` are `ready` and `restarts`."""
        self._report(names, namespace, lambda pod: kubelet.running_status(pod, **options))

    def succeed_pods(self, *names, namespace="default"):
        self._report(names, namespace, kubelet.ended_status)

    def fail_pod(self, name, *exit_codes, namespace="default"):
        """With a code for each container. By default the first exits with 1."""
        self._report([name], namespace, lambda pod: kubelet.ended_status(pod, exit_codes or [1]))

    def reject_pod(self, name, reason="UnexpectedAdmissionError", namespace="default"):
        self._report([name], namespace, lambda _: kubelet.rejected_status(reason))

    def finish_deletions(self):
        """Only a bound pod that has not ended waits for this. Returns the names of those gone."""
        leaving = [each["metadata"] for each in self.api.items(ALL_PODS) if is_terminating(each)]
        for metadata in leaving:
            kubelet.finish_deletion(self.api, metadata)
        return [metadata["name"] for metadata in leaving]

    def start_kubelet(self):
        """Until the test ends, bound pods run and deleted ones go away by themselves."""
        return self._cleanup.enter_context(kubelet.SimulatedKubelet(self.api))

    def _report(self, names, namespace, status_of):
        for name in names:
            pod = self.wait_for_pod(name, namespace)
            self.api.patch(f"{pod_path(name, namespace)}/status", {"status": status_of(pod)})

    # Looking

    def job(self, name, namespace="default"):
        return self.api.get(jobs.job_path(name, namespace))

    def job_status(self, name, namespace="default"):
        return self.job(name, namespace).get("status", {})

    def job_phase(self, name, namespace="default"):
        return self.job_status(name, namespace).get("state", {}).get("phase")

    def job_pods(self, name, namespace="default"):
        """By name, with those that are being deleted."""
        path = f"/api/v1/namespaces/{namespace}/pods"
        pods = self.api.items(path, labelSelector=f"{jobs.JOB_NAME}={name}")
        return {each["metadata"]["name"]: each for each in pods}

    def job_group(self, name, namespace="default"):
        """Its PodGroup, or None."""
        uid = self.job(name, namespace)["metadata"]["uid"]
        return self.find(volcano.pod_group_path(f"{name}-{uid}", namespace))

    def find(self, path):
        return volcano.find(self.api, path)

    # Waiting

    def wait_for_job(self, name, phase=None, namespace="default", **status):
        """Wait for a phase and for other fields of the status, of which a missing one counts as 0.

        Returns the Job.
        """

        def if_as_expected():
            current = self.job(name, namespace)
            actual = current.get("status", {})
            in_phase = phase is None or actual.get("state", {}).get("phase") == phase
            agrees = all(actual.get(field, 0) == value for field, value in status.items())
            return current if in_phase and agrees else None

        return self.until(
            if_as_expected,
            lambda: f"job {name} to be {phase} with {status}: {self.job_status(name, namespace)}",
        )

    def wait_for_job_pods(self, name, count, namespace="default"):
        """Wait for just `count` pods, none of them being deleted, and return `job_pods`."""
        pods = {}

        def are_there():
            nonlocal pods
            pods = self.job_pods(name, namespace)
            return len(pods) == count and not any(map(is_terminating, pods.values()))

        self.until(are_there, lambda: f"job {name} to have {count} pods: {list(pods)}")
        return pods

    def wait_for_pod(self, name, namespace="default", *, replacing=None):
        """Wait for a pod of this name, other than the pod `replacing`."""
        old_uid = replacing and replacing["metadata"]["uid"]

        def if_new():
            current = self.find(pod_path(name, namespace))
            return current if current and current["metadata"]["uid"] != old_uid else None

        return self.until(if_new, f"pod {name} to be made")

    def wait_until_gone(self, path):
        self.until(lambda: self.find(path) is None, f"{path} to be gone")
