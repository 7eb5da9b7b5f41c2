"""`allot controller` as a program in a cluster: its rights, its Lease, its names and its deaths."""

import contextlib
import itertools
import random
import threading
from http import HTTPStatus

import pytest

from testbed import jobs, volcano
from testbed.allot import CONTROLLER, SCHEDULER, binary
from testbed.api import ALL_PODS
from testbed.commands import allot as run_allot
from testbed.faults import Fail, HoldReply, match
from testbed.jobs import policy, task
from testbed.kubelet import SimulatedKubelet
from testbed.manifests import container, gpu, pod
from testbed.watch import Recorder

from .admission import CONTROLLER_ACCOUNT, DEPLOY, NAMESPACE, shipped_account
from .batch import card_nodes, cordon_knowingly
from .lives import lives_in
from .scenario import is_terminating, leader_election
from .traffic import POD_LISTS, WRITES

RESTART = [policy("RestartJob", "PodFailed")]
ALL = "a-0 a-1 b-0"
TRAININGS = 16
KILLS = 20
PAGE = 500
OTHER_PODS = 4 * PAGE  # Whole pages, which push all of the Jobs' pods to the last page of a list.


def test_the_shipped_role_allows_a_jobs_whole_life(job_cluster, lives):
    account = shipped_account(job_cluster, CONTROLLER)
    job_cluster.plane.kubectl("apply", "--filename", DEPLOY / "flowschema.yaml")
    proxy = job_cluster.start_proxy()
    allot = job_cluster.start_controller("--leader-elect", via=proxy, **account)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    life = lives.start(
        "j",
        policies=[policy("RestartJob", "PodFailed", "Unknown")],
        plugins={"svc": [], "ssh": []},
        volumes=[{"mountPath": "/data", "volumeClaim": claim}],
        ttlSecondsAfterFinished=0,
    )

    for cause in (lambda: life.fail("a-0"), lambda: life.set_group_phase("Unknown")):
        cause()
        life.expect_pods(new=ALL)
        life.start()
    life.scale(1)
    life.expect_pods("a-0 b-0")
    life.command("CompleteJob")
    life.expect_deletion()
    job_cluster.wait_for_event("j", "CommandIssued")
    job_cluster.stop(allot)

    assert proxy.seen(lambda request: request.status == HTTPStatus.FORBIDDEN) == []
    assert not job_cluster.lease(CONTROLLER_ACCOUNT, NAMESPACE)["spec"].get("holderIdentity")
    for name in ("allot-leader-election", "allot-scheduler"):
        subjects = "--output=jsonpath={.spec.rules[*].subjects[*].serviceAccount.name}"
        assert CONTROLLER_ACCOUNT in job_cluster.plane.kubectl("get", "flowschema", name, subjects)


def test_a_standby_writes_nothing_and_then_repeats_nothing(job_cluster, lives):
    job_cluster.create(volcano.queue("team"))
    leader = job_cluster.start_controller(*leader_election())
    halfway = lives.start("halfway", policies=RESTART, queue="team")
    unseen = lives.start("unseen", policies=RESTART)
    proxy = job_cluster.start_proxy()
    standby = job_cluster.start_controller(*leader_election(), via=proxy)
    job_cluster.api.delete(volcano.queue_path("team"))
    job_cluster.create(volcano.queue("later"))
    job_cluster.wait_for_queue("later", state="Open")  # So the leader has seen the deletion.
    halfway.fail("a-0")
    halfway.expect("Pending", "QueueNotOpen", retryCount=1, terminating=0)
    assert proxy.seen(WRITES) == []
    assert [each.metric("allot_leader") for each in (leader, standby)] == [1, 0]

    job_cluster.kill(leader)
    unseen.fail("a-0")
    unseen.delete("a-0")
    job_cluster.create(volcano.queue("team"))

    for life in (halfway, unseen):
        life.expect_pods(new=ALL)
        life.start()
        life.expect("Running", retryCount=1)
    assert standby.metric("allot_leader") == 1


def test_under_volcanos_name_it_takes_volcanos_flags_lease_and_scheduler(job_cluster, lives):
    program = job_cluster.folder / "vc-controller-manager"
    program.symlink_to(binary())
    namespace = job_cluster.namespace("volcano-system")
    flags = ("--logtostderr", "--worker-threads=3", "--kube-api-qps=50", "-v=4")
    job_cluster.start_controller(*flags, program=(program,))

    life = lives.start("j")

    assert life.pods()["a-0"]["spec"]["schedulerName"] == "volcano"
    assert job_cluster.lease("vc-controller-manager", namespace)["spec"]["holderIdentity"]


def test_the_command_line_suspends_and_resumes_a_job(job_cluster, lives):
    job_cluster.start_controller()
    life = lives.start("j")
    which = ("--name", "j", "--kubeconfig", str(job_cluster.kubeconfig()))

    run_allot("job", "suspend", *which)
    life.expect("Aborted", "CommandIssued")
    life.expect_pods()
    run_allot("job", "resume", *which)

    life.expect_pods(new=ALL)
    job_cluster.until_equal(lambda: job_cluster.api.items(volcano.COMMANDS), [])


@pytest.mark.parametrize("is_suspended", [False, True], ids=["evicted", "suspended"])
def test_the_rest_of_a_gang_starts_again_without_its_deleted_successes(job_cluster, is_suspended):
    cluster, rest = job_cluster, ["j-a-1", "j-a-2"]
    cluster.create(*card_nodes(1, 8), jobs.job("j", task("a", 3, gpu())))
    cluster.start()
    cluster.start_controller()
    cluster.wait_for_job("j", "Pending", pending=3)
    for name in cluster.job_pods("j"):
        cluster.wait_until_bound(name)
    cluster.run_pods("j-a-0", *rest)
    cluster.succeed_pods("j-a-0")
    cluster.wait_for_job("j", "Running", running=2, succeeded=1)
    cluster.delete_pod("j-a-0")

    cordon_knowingly(cluster, "n0")
    if is_suspended:
        cluster.command_job("j", "AbortJob")
        cluster.wait_until_released(*rest)
    for name in rest:
        cluster.delete_pod(name)
    if is_suspended:
        cluster.wait_for_job("j", "Aborted")
        cluster.command_job("j", "ResumeJob")
    cluster.wait_for_job("j", "Pending", pending=2, succeeded=1)
    cluster.wait_until_refused(rest[-1])
    cluster.cordon("n0", closed=False)

    for name in rest:
        cluster.wait_until_bound(name)
    assert sorted(cluster.job_pods("j")) == rest


def test_it_waits_for_kinds_that_are_not_served_yet(job_cluster):
    """The proxy hides them, as for seconds after a real CRD comes every create is slow."""
    proxy = job_cluster.start_proxy()
    absence = proxy.inject(Fail(match(path=r"/apis/\w+\.volcano\.sh/.*"), HTTPStatus.NOT_FOUND))
    job_cluster.start_controller(via=proxy)

    with lives_in(job_cluster) as lives:
        life = lives.create("j")
        absence.lift()
        life.start()


def training(name):
    init = {"initContainers": [container("prepare", {})]}
    master = [
        policy("TerminateJob", "PodFailed", "PodEvicted", "Unknown"),
        policy("CompleteJob", "TaskCompleted"),
    ]
    return jobs.job(
        name,
        task("master", 1, gpu(count=0), pod_spec=init, policies=master),
        task("worker", 3, gpu(), pod_spec=init, policies=[policy("TerminateJob", "*")]),
        minAvailable=4,
        policies=[policy("TerminateJob", "Unknown")],  # It names no task, so no task's would match.
    )


@contextlib.contextmanager
def relabelling(cluster, nodes):
    stopping = threading.Event()

    def relabel():
        for serial in itertools.count():
            for each in nodes:
                labels = {"serial": str(serial)}
                cluster.patch_node(each["metadata"]["name"], metadata={"labels": labels})
            if stopping.wait(0.2):
                return

    thread = threading.Thread(target=relabel)
    thread.start()
    try:
        yield
        assert thread.is_alive()
    finally:
        stopping.set()
        thread.join()


class Roles:
    """The scheduler and the controller, to be killed."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.proxy = cluster.start_proxy()
        self.running = {}

    def replace(self, role):
        if role in self.running:
            self.cluster.kill(self.running[role])
        config = self.cluster.kubeconfig(via=self.proxy, role=role)
        self.running[role] = self.cluster.launch("--kubeconfig", config, role=role)
        return self.running[role]

    @contextlib.contextmanager
    def half_loaded(self, role):
        """Replace it, and keep the last page of pods from it meanwhile."""

        def is_last_page(request):
            return POD_LISTS(request) and next(pages) == OTHER_PODS // PAGE

        for each in self.running.values():
            each.wait_until_ready()
        pages = itertools.count()
        last_page = self.proxy.inject(HoldReply(is_last_page))
        allot = self.replace(role)
        self.cluster.wait_for_hits(last_page)
        yield allot
        assert not allot.is_ready()
        last_page.lift()
        allot.wait_until_ready()


def test_running_jobs_outlive_any_number_of_kills(job_cluster):
    """Each of these Jobs ends at the first event, so a view that is half loaded must raise none."""
    cluster, names = job_cluster, [f"train{index}" for index in range(TRAININGS)]
    nodes = card_nodes(6, 8)
    cluster.create(*nodes, *map(training, names))
    roles, rng = Roles(cluster), random.Random(1)

    def job_pods():
        pods = cluster.api.items(ALL_PODS, labelSelector=jobs.TASK_INDEX)
        return {each["metadata"]["uid"] for each in pods if not is_terminating(each)}

    with (
        Recorder(cluster.api, volcano.JOBS) as job_recorder,
        Recorder(cluster.api, volcano.POD_GROUPS) as group_recorder,
        relabelling(cluster, nodes),
    ):
        with SimulatedKubelet(cluster.api):
            for role in (SCHEDULER, CONTROLLER):
                roles.replace(role)
            for name in names:
                cluster.wait_for_job(name, "Running", running=4)
                cluster.wait_for_phase(cluster.job_group(name)["metadata"]["name"], "Running")
        uids = job_pods()
        jobs_seen, groups_seen = len(job_recorder.history()), len(group_recorder.history())

        for role in itertools.islice(itertools.cycle(roles.running), KILLS):
            allot = roles.replace(role)
            if rng.random() < 0.7:  # The others die wherever they have got to.
                allot.wait_until_ready()

        cluster.api.create_all(map(stranger, range(OTHER_PODS)))
        with roles.half_loaded(SCHEDULER) as scheduler:
            assert scheduler.status_of("/healthz") == HTTPStatus.OK
        with roles.half_loaded(CONTROLLER) as controller:
            cluster.wait_for_metric(controller, TRAININGS, "allot_jobs", phase="Running")
            assert controller.status_of("/healthz") == HTTPStatus.OK
            assert controller.metric("allot_reconciles_total") == 0
        cluster.until(lambda: controller.metric("allot_reconciles_total") >= TRAININGS, "its looks")
        cluster.place_canary()

        assert job_pods() == uids
        assert roles.proxy.seen(match("DELETE")) == []
        assert job_recorder.history()[jobs_seen:] == []
        later_groups = [event.object for event in group_recorder.history()[groups_seen:]]
        assert {group["status"]["phase"] for group in later_groups} <= {"Running"}

    cluster.succeed_pods("train0-master-0")
    cluster.wait_for_job("train0", "Completing")


def stranger(index):
    """Both roles load it, and it sorts before the Jobs' pods."""
    return pod(f"other-{index}", labels={jobs.JOB_NAME: "gone"}, nodeName="elsewhere")
