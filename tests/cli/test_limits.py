"""Objects and texts far past the limits of docs/limits.md, under caps on memory and CPU time."""

import functools
import json
import os
import random
import resource
import subprocess

import pytest

from testbed.allot import binary
from testbed.jobs import job, task
from testbed.manifests import gpu, node, pod, shared_node
from testbed.volcano import gang, hypernode, pod_group, queue

from .running import as_text, pods_by_name

CPU_SECONDS_MAX = 5
MEMORY_MIB_MAX = 600
NODES = [shared_node(f"n{index}") for index in range(50)]
NEIGHBOUR = pod("neighbour", gpu(1000))
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@functools.cache
def is_sanitized():
    return b"__asan_init" in binary().read_bytes()


def set_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_MAX,) * 2)
    if not is_sanitized():  # ASan maps terabytes, and has a cap of its own.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_MIB_MAX << 20,) * 2)


def capped(*arguments, stdin=""):
    asan_options = f"hard_rss_limit_mb={MEMORY_MIB_MAX}:quarantine_size_mb=16"
    result = subprocess.run(
        [binary(), "simulate", *arguments],
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=set_caps,
        env=os.environ | {"ASAN_OPTIONS": asan_options},
    )
    assert result.returncode in (0, 1), f"signal {-result.returncode}"
    assert "Sanitizer" not in result.stderr, result.stderr
    assert "runtime error" not in result.stderr, result.stderr
    return result


def beside_a_neighbour(*manifests):
    """Returns the pods and the messages, and checks that an ordinary pod comes to no harm."""
    result = capped("-ojson", "-", stdin=as_text(*NODES, *manifests, NEIGHBOUR))
    pods = pods_by_name(result.stdout)
    assert pods["neighbour"]["node"]
    return pods, result.stderr


def names(count, stem="x"):
    return [f"{stem}{index}" for index in range(count)]


def repelling(count):
    """Distinct terms, each against every pod."""
    terms = [
        {"topologyKey": key, "labelSelector": {}}
        for key in ["kubernetes.io/hostname", *names(count - 1)]
    ]
    return {"affinity": {"podAntiAffinity": {REQUIRED: terms}}}


def on_hosts(count, spreads=0):
    hosts = {"key": "kubernetes.io/hostname", "operator": "In", "values": names(count, "n")}
    spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
    return {
        "affinity": {
            "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [hosts]}]}}
        },
        "topologySpreadConstraints": [spread] * spreads,
    }


def with_ports(count):
    return {"containers": [{"ports": [{"hostPort": 1 + each} for each in range(count)]}]}


def with_resources(count):
    requests = {"cpu": "1", **dict.fromkeys(names(count, "a.b/"), "1")}
    return {"containers": [{"resources": {"requests": requests}}]}


def with_ceph(monitors, image="i"):
    return {"volumes": [{"rbd": {"image": image, "monitors": names(monitors)}}]}


def with_claims(count):
    return {"volumes": [{"persistentVolumeClaim": {"claimName": each}} for each in names(count)]}


def with_cards(containers, cards):
    return {"containers": [{"resources": {"limits": gpu(1, count=cards)}}] * containers}


def case(make, complaint, name):
    return pytest.param(make, complaint, id=name)


LEFT_OUT = [
    case(lambda: repelling(30000), "more than 2000 values in its pod affinity", "terms"),
    case(lambda: with_ports(60000), "more than 1024 host ports", "ports"),
    case(lambda: with_resources(60000), "more than 64 resources", "resources"),
    case(lambda: with_ceph(50000, "i" * 500000), "more than 256 inline disks", "disks"),
]


@pytest.mark.parametrize(
    ("make_spec", "complaint"),
    [
        *LEFT_OUT,
        case(lambda: repelling(65), "more than 64 pod affinity terms", "few-terms"),
        case(lambda: on_hosts(100000), "more than 20000 values in its node", "hosts"),
        case(lambda: on_hosts(5000, spreads=60), "again for each spread", "spreads"),
        case(lambda: with_claims(20000), "spec.volumes: has more than 1024", "claims"),
        case(lambda: with_cards(10000, 1), "past 64 containers", "containers"),
        case(lambda: with_cards(1, 513), "or 512 of it", "cards"),
    ],
)
def test_a_pod_past_a_limit_waits_and_is_told_why(make_spec, complaint):
    pods, _ = beside_a_neighbour(pod("huge", **make_spec()))
    assert pods["huge"]["node"] is None
    assert complaint in pods["huge"]["reason"]


@pytest.mark.parametrize(("make_spec", "complaint"), LEFT_OUT)
def test_a_bound_pod_past_a_limit_is_named_by_its_node(make_spec, complaint):
    huge = pod("huge", nodeName="n", **make_spec())
    output = capped("-", stdin=as_text(node("n"), huge, pod("neighbour"))).stdout
    assert "ignored in pod default/huge: spec" in output
    assert complaint in output


def test_a_bound_pod_with_too_many_resources_is_still_charged_its_cpu():
    huge = pod("huge", nodeName="n", **with_resources(1000))
    report = json.loads(capped("-ojson", "-", stdin=as_text(node("n", {"cpu": 1}), huge)).stdout)
    assert report["nodes"][0]["free"]["cpu"] == 0


@pytest.mark.parametrize(("terms", "is_kept_away"), [(600, True), (30000, False)])
def test_a_bound_pod_keeps_others_away_up_to_the_limit(terms, is_kept_away):
    text = as_text(node("n"), pod("huge", nodeName="n", **repelling(terms)), pod("other"))
    pods = pods_by_name(capped("-ojson", "-", stdin=text).stdout)
    assert pods["other"]["node"] == (None if is_kept_away else "n")


@pytest.mark.parametrize(
    "make_spec",
    [
        pytest.param(lambda: on_hosts(5000, spreads=2), id="hosts"),
        pytest.param(lambda: with_ports(1024), id="ports"),
        pytest.param(lambda: with_ceph(256), id="disks"),
        pytest.param(lambda: repelling(64), id="terms"),
    ],
)
def test_a_large_pod_within_the_limits_is_placed(make_spec):
    pods = pods_by_name(
        capped("-ojson", "-", stdin=as_text(*NODES, pod("large", **make_spec()))).stdout
    )
    assert pods["large"]["node"]


def test_statuses_of_many_containers_are_found_in_any_order():
    containers = [{"name": each} for each in names(20000)]
    resized = [each | {"resources": {"requests": {"cpu": "1m"}}} for each in reversed(containers)]
    huge = pod("huge", nodeName="n", containers=containers)
    huge["status"] = {"containerStatuses": resized}
    report = json.loads(capped("-ojson", "-", stdin=as_text(node("n", {"cpu": 20}), huge)).stdout)
    assert report["nodes"][0]["free"]["cpu"] == 0


@pytest.mark.parametrize("value", ["a," * 1025, "a" * 250000], ids=["items", "bytes"])
@pytest.mark.parametrize("key", ["nouse-gputype", "nouse-gpuuuid", "vgpu-mode"])
def test_a_long_card_filter_is_refused(key, value):
    pods, _ = beside_a_neighbour(pod("huge", gpu(1000), annotations={f"nvidia.com/{key}": value}))
    assert "has more than 1024 items or 65536 bytes" in pods["huge"]["reason"]


def group_with(**spec):
    group = pod_group("g", 1)
    group["spec"] |= spec
    return group


def job_with(containers=1, replicas=1, tasks=1, **spec):
    pod_spec = {"containers": [{"name": each, "image": "i"} for each in names(containers)]}
    others = (task(each) for each in names(tasks - 1))
    return job("j", task("worker", replicas, pod_spec=pod_spec), *others, **spec)


def mounts(count):
    return [{"mountPath": each, "volumeClaimName": each} for each in names(count)]


def with_patterns(*patterns):
    domain = hypernode("h", 1)
    domain["spec"]["members"] = [
        {"type": "Node", "selector": {"regexMatch": {"pattern": each}}} for each in patterns
    ]
    return domain


def ones(count):
    return dict.fromkeys(names(count), 1)


TOO_LARGE = "would have pods of more than 3 MiB"
RESTARTS = [{"exitCode": 1 + each, "action": "RestartJob"} for each in range(30000)]


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        case(lambda: pod("p", tolerations=[1] * 19000, volumes=[1] * 300000), "mapping", "faults"),
        case(lambda: queue("q", capability=ones(60000)), "the limit is 256", "capability"),
        case(lambda: node("big", ones(60000)), "the limit is 1024", "allocatable"),
        case(lambda: group_with(minResources=ones(60000)), "the limit is 256", "min-resources"),
        case(lambda: group_with(minTaskMember=ones(90000)), "the limit is 1000", "roles"),
        case(lambda: group_with(subGroupPolicy=[{}] * 300000), "the limit is 1000", "parts"),
        case(
            lambda: group_with(subGroupPolicy=[{"matchLabelKeys": names(90000)}]),
            "subGroupPolicy: has more than 16000 values",
            "part-keys",
        ),
        case(lambda: job_with(replicas=2**31 - 1), "or 50000 pods", "replicas"),
        case(lambda: job_with(tasks=5000), "past 1000 tasks", "tasks"),
        case(lambda: job_with(policies=RESTARTS), "the limit is 512", "policies"),
        case(lambda: job_with(volumes=mounts(20000)), "the limit is 1000", "volumes"),
        case(lambda: job_with(10000, volumes=mounts(1000)), TOO_LARGE, "mounts"),
        case(lambda: job_with(10000, tasks=1000, plugins={"svc": []}), TOO_LARGE, "variables"),
        case(lambda: job_with(9, 50000, plugins={"tensorflow": []}), TOO_LARGE, "tensorflow"),
        case(lambda: with_patterns(*["a{3999}"] * 9000), "more than 256 patterns", "patterns"),
        case(lambda: with_patterns("(a{99}){99}"), "repeats too much", "repeats"),
        case(lambda: with_patterns(*["a{3999}" + "{1}" * 1300] * 256), "repeats too", "rewrites"),
        case(lambda: with_patterns("()" * 500000), "is too long", "long-pattern"),
        case(lambda: with_patterns("(" * 3000), "more than 100 levels", "groups"),
    ],
)
def test_an_object_past_a_limit_is_refused(make, complaint):
    _, errors = beside_a_neighbour(make())
    assert complaint in errors


def place_in_domain(domain):
    letters = random.Random(1)
    hosts = [node("".join(letters.choices("ab", k=200))) for _ in range(400)]
    near = gang("g", 1, {}, networkTopology={"mode": "hard", "highestTierAllowed": 1})
    result = capped("-ojson", "-", stdin=as_text(*hosts, domain, *near))
    (member,) = pods_by_name(result.stdout).values()
    return member


def test_a_pattern_with_a_vast_automaton_is_matched():
    assert place_in_domain(with_patterns("[ab]*a[ab]{100}$"))["node"][-101] == "a"


def test_patterns_have_a_budget():
    member = place_in_domain(with_patterns("a", *["(.?){1900}c"] * 255))
    assert member["node"] is None
    assert "HyperNode h has no members, as they take too long to match" in member["reason"]


def test_the_budget_of_a_hypernode_is_not_spent_by_those_below_it():
    """Together the racks take 23 million steps."""
    hosts = [node(f"{'host.' * 40}r{index % 110}-{index}", {"cpu": 1}) for index in range(1000)]
    racks = [
        with_patterns(f"r{index}-") | {"metadata": {"name": f"rack{index}"}} for index in range(110)
    ]
    spine = with_patterns("^rack")
    spine["spec"]["tier"] = 2
    spine["spec"]["members"][0]["type"] = "HyperNode"
    wide = gang("g", 11, {"cpu": 1}, networkTopology={"mode": "hard", "highestTierAllowed": 2})
    result = capped("-ojson", "-", stdin=as_text(*hosts, *racks, spine, *wide))
    assert [each["state"] for each in pods_by_name(result.stdout).values()] == ["placed"] * 11


def aliases(leaf):
    return f"a: &0 {leaf}\n" + "".join(f"k{i}: &{i + 1} [*{i}, *{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        case(lambda: aliases("[]"), "aliases expand to more than 64 MiB", "empty-aliases"),
        case(lambda: aliases("x" * 500000), "aliases expand to more than 64 MiB", "long-aliases"),
        case(lambda: "a: " + "[" * 1000000, "deeper than 200", "deep-flow"),
        case(lambda: "- " * 500000, "deeper than 200", "deep-block"),
        case(lambda: "[" * 500000 + "]" * 500000, "has no kind", "deep-json"),
    ],
)
def test_a_text_past_a_limit_is_refused(make, complaint):
    assert complaint in capped("-", stdin=make()).stderr


def test_a_vast_file_is_refused_unread(tmp_path):
    with (tmp_path / "vast.yaml").open("wb") as file:
        file.truncate(3 << 30)
    assert "vast.yaml: the file is larger than 2 GiB" in capped(tmp_path).stderr
