"""The real API server calls the webhook, which sends pods with cards to allot or denies them."""

import contextlib
import json
import ssl
from http import HTTPStatus
from http.client import HTTPSConnection

import pytest

from testbed import LOOPBACK
from testbed.allot import SCHEDULER
from testbed.extender_client import ExtenderClient
from testbed.faults import Hold
from testbed.hami import Grant, grants_of
from testbed.manifests import (
    GPU,
    GPU_CORES,
    GPU_MEMORY,
    GPU_MEMORY_PERCENT,
    SCHEDULER_NAME,
    container,
    gpu,
    pod,
    quantities,
    quota,
    shared_node,
    sidecar,
)

from .admission import DEFAULT_SCHEDULER, NAMESPACE, PRIORITY, Webhook, workload
from .scenario import scenario
from .traffic import POD_LISTS

BODY_BYTES_MAX = 4 << 20
SLICE = gpu(1000)
TOO_LARGE = gpu("16Gi")
GPUSHARE = {"aliyun.com/gpu-mem": 2}
PRIVILEGED = {"securityContext": {"privileged": True}}
IGNORED = {"hami.io/webhook": "ignore"}
OWN = {"app.kubernetes.io/name": "allot"}
NO_SELECTORS = {"objectSelector": {}, "namespaceSelector": {}}

DEVICE_CONFIG = """
nvidia:
  defaultGPUNum: 2
  runtimeClassName: nvidia
  gpuCorePolicy: force
  overwriteEnv: true
vendors:
  - name: Acme
    resourceCountName: acme.example/card
    resourceMemoryName: acme.example/memory
    inventory: hami.io/node-acme-register
    defaultGPUNum: 1
    runtimeClassName: acme
    containerNameEnv: ACME_CONTAINER
"""


@pytest.fixture
def webhook(cluster):
    with Webhook(cluster) as unregistered:
        yield unregistered


@contextlib.contextmanager
def shared_webhook(plane, folder, *flags):
    """For tests that store no pod. With no selectors, it is allot that leaves pods alone."""
    with scenario(plane, folder) as cluster, Webhook(cluster) as webhook:
        webhook.serve(*flags, **NO_SELECTORS)
        yield webhook


def cases(**values):
    """Parameters that are named by their keywords."""
    return [
        pytest.param(*(value if isinstance(value, tuple) else [value]), id=name)
        for name, value in values.items()
    ]


def scheduler_of(manifest):
    return manifest["spec"]["schedulerName"]


def limits_of(each):
    assert each["resources"].get("requests") == each["resources"].get("limits")
    return each["resources"].get("limits", {})


def env_of(each):
    """As for the kubelet, the last of a name counts."""
    return {variable["name"]: variable.get("value", "") for variable in each.get("env", [])}


def first_container(manifest):
    return manifest["spec"]["containers"][0]


def admit_twice(webhook, manifest):
    """A pod that is copied, or meets the webhook again, must come out the same."""
    admitted = webhook.admit(manifest)
    assert webhook.admit(manifest | {"spec": admitted["spec"]})["spec"] == admitted["spec"]
    return admitted


def assert_left_alone(webhook, manifest):
    admitted = webhook.admit(manifest)
    assert scheduler_of(admitted) == (scheduler_of(manifest) or DEFAULT_SCHEDULER)
    assert limits_of(first_container(admitted)) == first_container(manifest)["resources"]["limits"]
    assert env_of(first_container(admitted)) == {}


def ascend(chip, count=1, memory=None, core=None):
    name = f"huawei.com/Ascend{chip}"
    limits = {name: count, f"{name}-memory": memory, f"{name}-core": core}
    return {resource: amount for resource, amount in limits.items() if amount is not None}


def kunlun(memory):
    return {"kunlunxin.com/vxpu": 1, "kunlunxin.com/vxpu-memory": memory}


def iluvatar(count, cores):
    return {"iluvatar.ai/MR-V100-vgpu": count, "iluvatar.ai/MR-V100.vCore": cores}


class TestBuiltInRules:
    @pytest.fixture(scope="class")
    def webhook(self, plane, tmp_path_factory):
        with shared_webhook(plane, tmp_path_factory.mktemp("built-in")) as serving:
            yield serving

    @pytest.mark.parametrize(
        "manifest",
        cases(
            no_cards=workload({"cpu": 1}),
            zero_cards=workload({GPU: 0}),
            no_cards_but_privileged=workload(containers=[container("c", {}) | PRIVILEGED]),
            no_cards_but_assigned=workload({"cpu": 1}, nodeName="n"),
            no_cards_but_a_bad_constraint=workload(annotations={"nvidia.com/numa-bind": "maybe"}),
            another_schedulers=workload(TOO_LARGE, schedulerName="another"),
            ignored=workload(TOO_LARGE, labels=IGNORED),
            allots_own=workload(TOO_LARGE, labels=OWN),
        ),
    )
    def test_pod_is_left_alone(self, webhook, manifest):
        assert_left_alone(webhook, manifest)

    @pytest.mark.parametrize(
        ("manifest", "message"),
        cases(
            empty=(workload(containers=[]), "pod has no containers"),
            bytes_of_memory=(workload(TOO_LARGE), "16Gi"),
            named_allot=(pod("p", TOO_LARGE), GPU_MEMORY),
            fraction=(workload({GPU: "500m"}), "500m"),
            negative=(workload(gpu(-1)), "-1"),
            percentage=(workload(gpu(percent=101)), GPU_MEMORY_PERCENT),
            in_init=(workload(initContainers=[container("c", gpu(percent=101))]), "101"),
            constraint=(workload(SLICE, annotations={"nvidia.com/numa-bind": "maybe"}), "maybe"),
            privileged=(
                workload(containers=[container("root", SLICE) | PRIVILEGED]),
                "container root is privileged",
            ),
            privileged_neighbour=(
                workload(SLICE, initContainers=[container("setup", {}) | PRIVILEGED]),
                "container setup is privileged",
            ),
            assigned=(workload(SLICE, nodeName="n"), "pod has node assigned"),
            more_than_a_card=(workload(ascend("310P", memory=30000)), "24576 MiB of a card"),
            parts_of_two_cards=(workload(ascend("310P", 2, 3000)), "must be 1"),
            odd_count_of_pairs=(workload(ascend("910C", 3)), "come in pairs"),
        ),
    )
    def test_pod_is_denied(self, webhook, manifest, message):
        assert message in (webhook.denial_of(manifest) or "admitted")

    @pytest.mark.parametrize(
        ("asked", "written"),
        cases(
            slice=(SLICE, SLICE),
            memory_alone=({GPU_MEMORY: 500}, gpu(500)),
            cores_alone=({GPU_CORES: 30}, gpu(cores=30)),
            percentage_alone=({GPU_MEMORY_PERCENT: 50}, gpu(percent=50)),
            whole=(gpu(count=2), gpu(count=2, cores=100)),
            all_memory=(gpu(percent=100), gpu(percent=100, cores=100)),
            no_cores_on_purpose=(gpu(cores=0), gpu(cores=0)),
            beside_others=(gpu() | {"cpu": "250m"}, gpu(cores=100) | {"cpu": "250m"}),
            gpushare=(GPUSHARE, GPUSHARE),
            hygon=({"hygon.com/dcunum": 1}, {"hygon.com/dcunum": 1}),
            unsupported=({"cambricon.com/vmlu": 1}, {"cambricon.com/vmlu": 1}),
            two_vendors=(SLICE | GPUSHARE, SLICE | GPUSHARE),
            template=(ascend("310P", memory=3100), ascend("310P", memory=6144)),
            past_the_templates=(ascend("310P", memory=13000), ascend("310P", memory=21527)),
            no_memory=(ascend("910B4"), ascend("910B4", memory=32768)),
            pair=(ascend("910C"), ascend("910C", 2, 65536)),
            part_of_a_paired_card=(ascend("910C", 1, 16000), ascend("910C", 1, 16384)),
            kunlun=(kunlun(30000), kunlun(49152)),
            cores_of_one_card=(iluvatar(1, 30), iluvatar(1, 30)),
            cores_of_several_cards=(iluvatar(3, 30), iluvatar(3, 300)),
        ),
    )
    def test_request_is_spelt_out_and_sent_to_allot(self, webhook, asked, written):
        admitted = admit_twice(webhook, workload(asked))

        assert scheduler_of(admitted) == SCHEDULER_NAME
        limits = limits_of(first_container(admitted))
        assert {k: v.replace("k", "000") for k, v in limits.items()} == quantities(written)

    def test_memory_is_not_rounded_for_sharing_by_software(self, webhook):
        asked = ascend("310P", memory=3100, core=20)
        manifest = workload(asked, annotations={"huawei.com/vnpu-mode": "hami-core"})

        assert limits_of(first_container(admit_twice(webhook, manifest))) == quantities(asked)

    def test_each_container_is_edited_in_its_own_place(self, webhook):
        before = [container("plain", {}), sidecar("side", {GPU_CORES: 10}), container("i", gpu())]

        spec = admit_twice(webhook, workload({}, {GPU_MEMORY: 7}, initContainers=before))["spec"]

        expected = [{}, gpu(cores=10), gpu(cores=100), {}, gpu(7)]
        found = [limits_of(each) for each in spec["initContainers"] + spec["containers"]]
        assert found == [quantities(each) for each in expected]

    def test_priority_overrides_the_pods_own_variable_and_keeps_the_rest(self, webhook):
        own = [{"name": "CUDA_TASK_PRIORITY", "value": "9"}, {"name": "NOTE", "value": 'é\n"'}]
        manifest = workload(containers=[container("c", SLICE | {PRIORITY: 0}) | {"env": own}])

        env = env_of(first_container(admit_twice(webhook, manifest)))

        assert env == {"CUDA_TASK_PRIORITY": "0", "NOTE": 'é\n"'}

    def test_vendor_learns_the_name_of_the_container(self, webhook):
        admitted = admit_twice(webhook, workload(iluvatar(1, 30), {}))

        found = [env_of(each) for each in admitted["spec"]["containers"]]
        assert found == [{"SOL_CONTINER_NAME": "main-0"}, {}]

    def test_pod_whose_name_is_yet_to_be_generated_is_sent_to_allot(self, webhook):
        manifest = workload(SLICE) | {"metadata": {"generateName": "p-", "namespace": "default"}}

        assert scheduler_of(webhook.admit(manifest)) == SCHEDULER_NAME

    def test_gpushares_pods_may_be_privileged(self, webhook):
        manifest = workload(containers=[container("root", GPUSHARE) | PRIVILEGED])

        assert webhook.denial_of(manifest) is None

    @pytest.mark.parametrize(
        ("body", "status"),
        cases(
            no_body=("", HTTPStatus.BAD_REQUEST),
            not_json=("{", HTTPStatus.BAD_REQUEST),
            a_list=("[]", HTTPStatus.BAD_REQUEST),
            no_request=('{"request": 1}', HTTPStatus.BAD_REQUEST),
            no_object=('{"request": {}}', HTTPStatus.OK),
            empty_object=('{"request": {"object": {}}}', HTTPStatus.OK),
            **{
                name: (json.dumps({"request": {"object": {"spec": spec}}}), HTTPStatus.OK)
                for name, spec in {
                    "odd_spec": [1],
                    "odd_containers": {"containers": [1, None, []], "initContainers": {"a": 1}},
                    "odd_limits": {"containers": [{"resources": {"limits": 1, "requests": gpu()}}]},
                    "odd_env": {"containers": [container("c", {PRIORITY: 1}) | {"env": [1, {}]}]},
                    "no_name": {"containers": [{"resources": {"limits": iluvatar(1, 1)}}]},
                }.items()
            },
        ),
    )
    def test_malformed_review_is_answered_and_does_no_harm(self, webhook, body, status):
        trust = ssl.create_default_context(cadata="".join(webhook.bundle()))
        with contextlib.closing(HTTPSConnection(LOOPBACK, webhook.port, context=trust)) as caller:
            caller.request("POST", "/webhook", body)
            assert caller.getresponse().status == status

        assert webhook.is_called()

    def test_body_may_be_as_large_as_the_limit(self, webhook):
        trust = ssl.create_default_context(cadata="".join(webhook.bundle()))
        caller = ExtenderClient(webhook.port, tls=trust)
        review = json.dumps({"request": {"uid": "u", "object": workload()}}).encode()

        reply = caller.request("/webhook", review.ljust(BODY_BYTES_MAX))
        too_large = caller.announce("/webhook", BODY_BYTES_MAX + 1)

        assert reply.json()["response"]["uid"] == "u"
        assert too_large.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class TestDeviceConfig:
    @pytest.fixture(scope="class")
    def webhook(self, plane, tmp_path_factory):
        folder = tmp_path_factory.mktemp("configured")
        config = folder / "device-config.yaml"
        config.write_text(DEVICE_CONFIG)
        with shared_webhook(plane, folder, "--device-config-file", config) as serving:
            kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
            for name in ("nvidia", "acme", "own"):
                serving.cluster.ensure(kind | {"metadata": {"name": name}, "handler": name})
            yield serving

    def test_count_defaults_to_the_configured_one(self, webhook):
        admitted = admit_twice(webhook, workload({GPU_MEMORY: 500}))

        assert limits_of(first_container(admitted)) == quantities(gpu(500, count=2))

    @pytest.mark.parametrize(
        ("manifest", "runtime_class"),
        cases(
            cards=(workload(SLICE), "nvidia"),
            its_own=(workload(SLICE, runtimeClassName="own"), "own"),
            no_cards=(workload(), None),
            another_vendors=(workload(kunlun(1)), None),
        ),
    )
    def test_runtime_class_is_given_to_pods_with_such_cards(self, webhook, manifest, runtime_class):
        assert admit_twice(webhook, manifest)["spec"].get("runtimeClassName") == runtime_class

    def test_cards_are_hidden_from_containers_that_ask_for_none(self, webhook):
        prying = container("prying", {}) | {
            "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]
        }
        policy = {"GPU_CORE_UTILIZATION_POLICY": "force"}
        hidden = policy | {"NVIDIA_VISIBLE_DEVICES": "none"}

        mixed = admit_twice(webhook, workload(containers=[container("c", SLICE), prying]))
        plain = admit_twice(webhook, workload(containers=[prying]))

        assert [env_of(each) for each in mixed["spec"]["containers"]] == [policy, hidden]
        assert env_of(first_container(plain)) == hidden
        assert scheduler_of(plain) == DEFAULT_SCHEDULER

    def test_cards_are_hidden_from_the_neighbours_of_gpushares_containers(self, webhook):
        admitted = admit_twice(webhook, workload(GPUSHARE, {}))

        found = [
            env_of(each).get("NVIDIA_VISIBLE_DEVICES") for each in admitted["spec"]["containers"]
        ]
        assert found == [None, "none"]

    def test_added_vendor_gets_what_its_row_says(self, webhook):
        admitted = admit_twice(webhook, workload({"acme.example/memory": 5}))

        assert scheduler_of(admitted) == SCHEDULER_NAME
        assert admitted["spec"]["runtimeClassName"] == "acme"
        assert limits_of(first_container(admitted))["acme.example/card"] == "1"
        assert env_of(first_container(admitted))["ACME_CONTAINER"] == "main-0"


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_pod_that_names_no_scheduler_is_placed_by_allot(cluster, webhook, version):
    cluster.create(shared_node("n"))
    webhook.serve(admissionReviewVersions=[version])

    assert grants_of(cluster.place(workload({GPU_MEMORY: 1000}))) == [[Grant("GPU-n-0", 1000)]]
    assert "16Gi" in webhook.denial_of(workload(TOO_LARGE))


def test_pods_get_the_first_name_and_keep_any_other_of_allots(webhook):
    webhook.serve("--scheduler-name", "first", "--scheduler-name", "second")

    kept = webhook.admit(workload(gpu(), schedulerName="second"))

    assert scheduler_of(kept) == "second"
    assert limits_of(first_container(kept)) == quantities(gpu(cores=100))
    assert scheduler_of(webhook.admit(workload(SLICE))) == "first"


def test_default_scheduler_can_count_as_a_name(webhook):
    webhook.serve("--force-overwrite-default-scheduler=false")

    assert_left_alone(webhook, workload(TOO_LARGE))


def test_extender_with_no_name_only_fills_in_defaults(webhook):
    webhook.serve("--extender-only")

    admitted = webhook.admit(workload(gpu(), nodeName="n"))

    assert scheduler_of(admitted) == DEFAULT_SCHEDULER
    assert limits_of(first_container(admitted)) == quantities(gpu(cores=100))


def test_extender_sends_all_but_gpushares_pods_to_its_kube_scheduler(webhook):
    webhook.serve("--extender-only", "--scheduler-name", "hami-scheduler")

    assert scheduler_of(webhook.admit(workload(SLICE))) == "hami-scheduler"
    assert_left_alone(webhook, workload(GPUSHARE))


def test_pod_that_would_pass_its_quota_is_denied(cluster, webhook):
    cluster.create(shared_node("n"), quota("cards", {GPU_MEMORY: 3000, GPU_CORES: 50}))
    allot = webhook.serve()
    cluster.place(workload(gpu(2000), name="tenant"))
    cluster.check_books(allot)

    for request in (gpu(1001), gpu(501, count=2), gpu(1, cores=51), gpu()):
        assert webhook.denial_of(workload(request)).startswith("exceeding resource quota: ")
    assert webhook.denial_of(workload(gpu(1000, cores=50))) is None
    assert webhook.denial_of(workload({"cpu": 1})) is None
    assert webhook.denial_of(workload(gpu(), namespace=cluster.namespace("unlimited"))) is None


def test_replica_that_is_still_loading_answers(cluster, proxy, webhook):
    proxy.inject(Hold(POD_LISTS))
    webhook.register()
    config = cluster.kubeconfig(via=proxy, role=SCHEDULER)

    allot = cluster.launch("--kubeconfig", config, "--webhook-listen", f"{LOOPBACK}:{webhook.port}")

    webhook.wait_until_called()
    assert scheduler_of(webhook.admit(workload(SLICE))) == SCHEDULER_NAME
    assert not allot.is_ready()


def test_shipped_selectors_keep_the_webhook_from_being_asked(cluster, webhook):
    """Even if it is down and set to fail closed, allot's own pods can be made."""
    cluster.stop(webhook.serve())

    for options in (
        {"labels": OWN},
        {"labels": IGNORED},
        {"namespace": cluster.namespace(NAMESPACE)},
        {"namespace": cluster.namespace("opted-out", **IGNORED)},
    ):
        assert_left_alone(webhook, workload(gpu(), **options))


def test_pods_are_made_and_booked_exactly_while_the_webhook_is_down(cluster, webhook):
    cluster.create(shared_node("n"), quota("cards", {GPU_CORES: 100}))
    webhook.register()
    allot = webhook.start()
    webhook.wait_until_called()

    cluster.stop(allot)
    cluster.create(workload(name="plain"), workload(name="own", labels=OWN), pod("whole", gpu()))
    cluster.start()

    assert grants_of(cluster.wait_until_bound("whole")) == [[Grant("GPU-n-0", 16000, 100)]]
    cluster.refuse(pod("malformed", TOO_LARGE), "16Gi", reason="InvalidRequest")
    cluster.refuse(pod("excessive", gpu(1, cores=1)), "quota", reason="QuotaExceeded")
