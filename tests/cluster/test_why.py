"""allot why. The real scheduler judges what it says, and what it says would help."""

import json

import pytest

from testbed import jobs, volcano
from testbed.api import object_path, pod_path
from testbed.manifests import GPU, GPU_MEMORY, cards, gpu, node, pod, quota, shared_node

from .busy import in_queue, tenant
from .looking import Looker, scheduler_pod, tenant_of
from .scenario import scheduled_condition

HIGHEST_PRIORITY = 1_000_000_000
TAINT = {"key": "team", "value": "vision", "effect": "NoSchedule"}


@pytest.fixture
def cluster(job_cluster):
    return job_cluster


@pytest.fixture
def looker(cluster):
    return Looker(cluster)


def changes(answer):
    """Other tests leave PriorityClasses behind, so those are left out."""
    found = [" + ".join(step["do"] for step in each["steps"]) for each in answer["changes"]]
    return [each for each in found if "priorityClassName" not in each]


def command_for(answer, start):
    steps = (step for each in answer["changes"] for step in each["steps"])
    return next(step["command"] for step in steps if step["do"].startswith(start))


def agreed(cluster, looker, name, reason="Unschedulable"):
    """Asks about a pod, and waits until the scheduler has given it the same words."""
    answer = looker.json("why", name)
    assert (answer["state"], answer["reason"]) == ("waiting", reason)
    assert cluster.wait_until_refused(name, answer["message"], reason=reason)
    return answer


def resubmit(cluster, manifest):
    cluster.api.delete(object_path(manifest))
    return cluster.place(manifest)


def test_a_card_gives_the_nearest_miss_and_the_least_that_would_do(cluster, looker):
    cluster.create(shared_node("a"), shared_node("b", cards("b", 2)), node("cpu-only"))
    cluster.create(tenant("a0", "a", 0, 12000), tenant("b0", "b", 0, 16000))
    cluster.create(tenant("small", "b", 1, 1000), tenant("large", "b", 1, 8500))
    cluster.create(pod("p", gpu(9000)))
    cluster.start()

    answer = agreed(cluster, looker, "p")

    assert answer["facts"]["request"] == "1 card with 9000 MiB"
    assert answer["nearestMiss"]["message"] == "b lacks 2500 MiB on card 1"
    assert changes(answer) == [
        "lower nvidia.com/gpumem from 9000 to 6500",
        "wait until default/a0 ends",
    ]
    assert answer["changes"][0]["node"] == "b"
    cluster.refuse(pod("one-more", gpu(6501)))
    assert resubmit(cluster, pod("p", gpu(6500)))["spec"]["nodeName"] == "b"


def test_a_rule_is_lifted_only_where_that_helps(cluster, looker):
    rules = {"nodeSelector": {"zone": "a", "disk": "ssd"}}
    cluster.create(
        shared_node("tainted", labels={"zone": "a", "disk": "ssd"}, taints=[TAINT]),
        shared_node("elsewhere", labels={"zone": "b", "disk": "ssd"}),
        shared_node("cordoned", labels={"zone": "a", "disk": "ssd"}, unschedulable=True),
        pod("p", gpu(1000), **rules),
    )
    cluster.start()

    answer = agreed(cluster, looker, "p")

    assert changes(answer) == [
        "add the toleration {key: team, operator: Exists}",
        "drop zone from its nodeSelector",
        "uncordon node cordoned",
    ]
    assert [each["node"] for each in answer["changes"]] == ["tainted", "elsewhere", "cordoned"]
    looker.run(command_for(answer, "uncordon"))
    assert cluster.wait_until_bound("p")["spec"]["nodeName"] == "cordoned"


def test_several_obstacles_take_several_steps(cluster, looker):
    wish = {"nvidia.com/use-gputype": "H100"}
    misspelt = {"nvidia.com/gpu-cores": 10}
    cluster.create(shared_node("n", taints=[TAINT]))
    cluster.create(pod("p", gpu(20000) | misspelt, annotations=wish, schedulerName="alot"))
    claim = {"name": "v", "persistentVolumeClaim": {"claimName": "missing"}}
    cluster.create(pod("hopeless", volumes=[claim]))

    answer = looker.json("why", "pod/p")

    assert answer["message"] == "it is for scheduler alot, which is not allot"
    assert changes(answer)[0].split(" + ") == [
        "set schedulerName: allot",
        "drop its annotation nvidia.com/use-gputype",
        "drop its request for nvidia.com/gpu-cores, which no node has",
        "lower nvidia.com/gpumem from 20000 to 16000",
        "add the toleration {key: team, operator: Exists}",
    ]
    assert "none of the changes that allot can try" in looker.text("why", "pod", "hopeless")
    hurried = looker.json("why", "p", "--search-timeout", "0s")
    assert hurried["changes"] == []
    assert "cut short" in hurried["notes"][0]


def test_a_quota_is_raised_by_no_more_than_it_takes(cluster, looker):
    cluster.create(shared_node("n"), quota("gpus", {GPU_MEMORY: 8000}))
    cluster.create(tenant("old", "n", 0, 5000), pod("p", gpu(4000)))
    cluster.start()

    answer = agreed(cluster, looker, "p", "QuotaExceeded")

    assert answer["facts"]["quota"] == "namespace default has 5000 of 8000 MiB in use"
    assert changes(answer) == [
        "lower nvidia.com/gpumem from 4000 to 3000",
        "raise limits.nvidia.com/gpumem in quota gpus from 8000 to 9000",
        "wait until default/old ends",
    ]
    looker.run(command_for(answer, "raise"))
    cluster.wait_until_bound("p")


def test_a_gang_is_helped_as_a_whole(cluster, looker):
    cluster.create(node("a", gpu(count=2)), node("b", gpu(count=2)))
    cluster.create(pod("old", gpu(), nodeName="b"), *volcano.gang("g", 4, gpu()))
    cluster.start()

    answer = agreed(cluster, looker, "g-2")

    assert "needs room for 4 pods, and only 3 would fit" in answer["message"]
    assert answer["facts"]["gang"] == "needs 4 at once; it has 0 placed and 4 waiting"
    assert answer["nearestMiss"]["message"].startswith("with 3 of its pods placed, a has less than")
    assert changes(answer) == [
        "lower the gang's minimum from 4 to 3",
        "wait until default/old ends",
    ]
    assert changes(looker.json("why", "podgroup/g")) == changes(answer)
    cluster.patch_group("g", minMember=3)
    cluster.wait_until_gang_bound("g", 3)


def test_room_that_is_held_for_a_gang_over_books_no_card(cluster, looker):
    cluster.create(shared_node("n"), tenant("old", "n", 0, 9000), *volcano.gang("g", 1, gpu()))
    launched = jobs.job("j", jobs.task("launcher", 1), jobs.task("worker", 1, gpu(20000)))

    answer = looker.json("why", "-f", "-", "--search-timeout=0", stdin=json.dumps(launched))

    (card,) = answer["nearestMiss"]["node"]["cards"]
    assert [each["name"] for each in card["tenants"] if each.get("held")] == ["g-0"]
    assert (card["memoryMiB"]["used"], card["cores"]["used"]) == (16000, 100)
    assert answer["facts"]["request"] == "1 card with 20000 MiB, in pod j-worker-0"


def test_a_queues_cap_counts_slices_as_fractions(cluster, looker):
    cluster.create(shared_node("n", cards("n", 2)), volcano.queue("q", capability={GPU: 1}))
    cluster.create(tenant("old", "n", 0, 16000, **in_queue("q")))
    cluster.create(pod("p", gpu(4000), **in_queue("q")))
    cluster.start()

    answer = agreed(cluster, looker, "p", "QuotaExceeded")

    assert answer["facts"]["room"] == "n has room for it"
    assert "(at most 1)" in answer["facts"]["queue"]
    assert changes(answer) == [
        "raise queue q's capability of nvidia.com/gpu from 1 to 1250m",
        "wait until default/old ends",
    ]
    looker.run(command_for(answer, "raise"))
    cluster.wait_until_bound("p")


def test_a_place_in_the_queue_names_who_is_ahead(cluster, looker):
    cluster.priority_class(7)
    cluster.create(node("n", gpu(count=2)), volcano.queue("q", dequeueStrategy="fifo"))
    cluster.create(pod("old", gpu(), nodeName="n"))
    for name, count in (("a-first", 2), ("b-second", 1), ("c-third", 1)):
        cluster.create(pod(name, gpu(count=count), **in_queue("q")))
    cluster.start()

    answer = agreed(cluster, looker, "b-second", "WaitingForQueue")

    assert answer["place"] == {"position": 2, "of": 3}
    assert answer["facts"]["place"] == "2 of 3 in its queue, behind default/a-first"
    assert changes(answer) == ["let later work pass in queue q"]
    assert answer["changes"][-1]["steps"][0]["do"].startswith("set priorityClassName: priority-")
    looker.run(command_for(answer, "let later"))
    cluster.wait_until_bound("b-second")


def test_a_queue_that_takes_no_work_is_made_or_opened(cluster, looker):
    cluster.create(node("n"), volcano.queue("shut", state="Closed"))
    cluster.create(pod("p", **in_queue("missing")), pod("r", **in_queue("shut")))
    cluster.start()
    cluster.start_controller()

    for name, verb in (("p", "create queue missing"), ("r", "open queue shut")):
        looker.run(command_for(agreed(cluster, looker, name, "WaitingForQueue"), verb))
        cluster.wait_until_bound(name)


def test_a_job_is_judged_before_it_has_pods(cluster, looker):
    def train(**spec):
        return jobs.job("train", jobs.task("worker", 3, gpu()), queue="q", **spec)

    cluster.create(node("n", gpu(count=4)), volcano.queue("q", capability={GPU: 2}), train())
    assert "No controller has taken up the Job" in looker.text("why", "train", "--search-timeout=0")
    cluster.start()
    cluster.start_controller()
    group = cluster.until(lambda: cluster.job_group("train"), "the PodGroup")["metadata"]["name"]
    said = cluster.wait_until_gang_refused(group, "queue q is capped at 2")["message"]

    answer = looker.json("why", "job/train")

    assert cluster.job_pods("train") == {}
    assert answer["message"] in said
    assert answer["recorded"][0]["message"] == said
    assert changes(answer) == [
        "lower the gang's minimum from 3 to 2",
        "raise queue q's capability of nvidia.com/gpu from 2 to 3",
    ]
    assert tenant_of(cluster, "default").json("why", "train")["message"] == said
    cluster.patch_job("train", minAvailable=2)
    cluster.wait_until_gang_bound(group, 2)
    assert changes(looker.json("why", "train"))[0].endswith("from 2 to 3")


def test_a_workload_is_asked_about_by_its_own_name(cluster, looker):
    cluster.create(node("n", gpu(count=1)))
    owner = cluster.api.create(volcano.workload("Job", "batch", 2, gpu(), min_member=1))
    assert looker.json("why", "job/batch")["state"] == "noPods"
    first, second = volcano.pods_of(owner, 2)
    first["spec"] = pod("", gpu(), nodeName="n")["spec"]
    second["spec"] = pod("", gpu())["spec"]
    cluster.create(first, second, pod("stranger", {"example.com/fpga": 1}))

    answer = looker.json("why", "batch")

    assert answer["pods"] == {"waiting": 1, "bound": 1, "ended": 0}
    assert changes(answer) == [f"wait until default/{first['metadata']['name']} ends"]


def test_a_manifest_is_judged_and_not_submitted(cluster, looker):
    urgent = cluster.priority_class(HIGHEST_PRIORITY, "PreemptLowerPriority")
    cluster.namespace("ml")
    cluster.create(shared_node("n"), quota("gpus", {GPU_MEMORY: 2000}, "ml"))
    cluster.create(tenant("old", "n", 0, 10000))

    def judge(manifest, *flags):
        del manifest["metadata"]["namespace"]
        return looker.json("why", "-f", "-", *flags, stdin=json.dumps(manifest))

    fitting = judge(pod("p", gpu(6000), schedulerName=None))
    assert (fitting["state"], fitting["message"]) == ("fits", "p goes to n, card 0")
    assert "names no scheduler" in fitting["notes"][0]
    assert judge(pod("p", gpu(6000)), "-n", "ml", "--search-timeout=0")["reason"] == "QuotaExceeded"
    evicting = judge(pod("p", gpu(7000), priorityClassName=urgent))
    assert evicting["message"] == "p gets room on n, card 0; it evicts default/old"
    outranking = judge(pod("p", gpu(7000)))["changes"][-1]
    assert "priorityClassName" in outranking["steps"][0]["do"]
    assert outranking["evictions"] == 1
    job = judge(jobs.job("j", jobs.task("w", 2, gpu())))
    assert changes(job) == ["ask for a slice with nvidia.com/gpumem: 3000, not for whole cards"]
    malformed = judge(pod("p", gpu() | {GPU_MEMORY: "16Gi"}))
    assert (malformed["reason"], malformed["changes"]) == ("InvalidRequest", [])
    assert [each["metadata"]["name"] for each in cluster.api.items("/api/v1/pods")] == ["old"]

    _, errors = looker.allot("why", "-", stdin=json.dumps(pod("p", {"cpu": "many"})), status=1)
    assert (
        'standard input: Pod default/p: spec.containers[0].resources.limits.cpu: "many"' in errors
    )


def test_namespace_rights_show_what_the_scheduler_recorded(cluster):
    cluster.create(shared_node("n"))
    cluster.start()
    said = cluster.refuse(pod("p", gpu(20000)))["message"]
    researcher = tenant_of(cluster, "default")

    answer = researcher.json("why", "p")

    assert (answer["judged"], answer["reason"], answer["message"]) == (False, "Unschedulable", said)
    assert "you need the right to list nodes" in answer["notes"][0]
    _, errors = researcher.allot("why", "-f", "-", stdin=json.dumps(pod("q")), status=1)
    assert "a manifest is judged against the whole cluster" in errors
    assert "HTTP 403" in researcher.allot("why", "p", "-n", "kube-system", status=1)[1]
    assert 'default has no pod or job named "q"' in researcher.allot("why", "q", status=1)[1]


def test_a_pod_that_does_not_wait_shows_what_its_kubelet_said(cluster, looker):
    cluster.create(node("n"), pod("stuck", nodeName="n"), pod("failed", nodeName="n"))
    waiting = {"reason": "ImagePullBackOff", "message": "no such image \x1b[2J"}
    status = {"name": "main-0", "image": "x", "imageID": "", "ready": False, "restartCount": 0}
    cluster.set_pod_status("stuck", containerStatuses=[status | {"state": {"waiting": waiting}}])
    cluster.set_pod_status("failed", phase="Failed", reason="OutOfcpu", message="it was too late")

    assert looker.text("why", "stuck").splitlines() == [
        "Pod default/stuck is placed",
        "  it is on node n",
        "",
        "On record",
        "  Pod stuck: ImagePullBackOff",
        r"    no such image \x1b[2J",
    ]
    ended = looker.json("why", "failed")
    assert (ended["state"], ended["recorded"][0]["reason"]) == ("ended", "OutOfcpu")


def test_it_takes_its_settings_from_the_schedulers_pod(cluster, looker):
    conf = {"conf": volcano.scheduler_conf("enqueue, allocate, reclaim")}
    metadata = {"name": "settings", "namespace": "default"}
    source = {"name": "settings", "items": [{"key": "conf", "path": "scheduler.conf"}]}
    flags = ("--scheduler-name", "mine", "--scheduler-conf=/etc/allot/scheduler.conf")
    cluster.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": conf},
        scheduler_pod(
            "replica",
            *flags,
            mounts=[{"name": "v", "mountPath": "/etc/allot"}],
            volumes=[{"name": "v", "configMap": source}],
        ),
        node("n", gpu(count=2)),
        *(volcano.queue(name) for name in "ab"),
        *(pod(name, gpu(), nodeName="n", schedulerName="mine", **in_queue("a")) for name in "xy"),
        pod("p", gpu(), schedulerName="mine", **in_queue("b")),
    )

    assert "it evicts default/" in looker.json("why", "p")["message"]
    overruled = looker.json("why", "p", "--scheduler-name", "allot", "--search-timeout=0")
    assert overruled["message"] == "it is for scheduler mine, which is not allot"
    cluster.api.delete("/api/v1/namespaces/default/configmaps/settings")
    text, errors = looker.allot("why", "p", "--search-timeout=0")
    assert text.startswith("Pod default/p waits")
    assert "the scheduler's --scheduler-conf is left out: HTTP 404" in errors
    assert scheduled_condition(cluster.api.get(pod_path("p"))) == {}


def test_a_tenants_pod_with_the_schedulers_labels_is_named_and_can_be_passed_over(cluster, looker):
    lookalike = scheduler_pod("x", "--gpu-scheduler-policy=odd", namespace=cluster.namespace("aaa"))
    cluster.create(lookalike, scheduler_pod("real", "--scheduler-name=mine"), node("n"))
    cluster.create(pod("p", schedulerName="mine"))

    _, errors = looker.allot("why", "p", status=2)

    assert "namespace default has a scheduler's pod too" in errors
    assert "Settings were taken from pod aaa/x" in errors
    assert looker.json("why", "p", "--allot-namespace", "default")["state"] == "fits"
