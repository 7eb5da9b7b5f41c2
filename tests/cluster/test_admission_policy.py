"""The chart's admission policies, tried with real tokens. All tests share one scenario."""

import contextlib
import json
from http import HTTPStatus

import pytest

from testbed import gpushare, rights, vendors, volcano
from testbed.allot import DETECTOR
from testbed.api import NODES, Api, ApiError, object_path, pod_path
from testbed.gpus import Gpus
from testbed.gpushare_plugin import SimulatedGpusharePlugin
from testbed.hami import INVENTORY, RECORD
from testbed.hami_plugin import PHASE, TO_ALLOCATE, SimulatedHamiPlugin, annotation
from testbed.manifests import HOSTNAME_LABEL, gpu, pod, shared_node
from testbed.rights import OWN_NAMESPACE
from tests.release.charts import preset, render

from .devices import vendor_scenario
from .locks import plugin_node

GRANTEE = "allot.dev/granted-to"
PODS = "/api/v1/namespaces/default/pods"
FORGED = "only allot may write"
HAMI, GPUSHARE, VOLCANO = (f"{each}-device-plugin" for each in ("hami", "gpushare", "volcano"))
# RBAC lets every account here do all of this, so that only the policies stand in the way.
AMPLE_RIGHTS = {
    "apiGroups": [""],
    "resources": ["pods", "pods/status", "pods/binding", "bindings", "nodes", "nodes/status"],
    "verbs": ["*"],
}
ACCOUNTS = {
    **dict.fromkeys((HAMI, GPUSHARE, VOLCANO), "kube-system"),
    **dict.fromkeys(("allot-agent", "allot-detector", "allot-controller"), OWN_NAMESPACE),
    **dict.fromkeys(("tenant", "trusted", "allot-scheduler"), "default"),
}
# By dialect: a node of that name, and what a pod asks of it.
DIALECTS = {
    "hami": (shared_node("hami"), gpu(1000)),
    "mig": (vendors.mig_node(vendors.BY_PROFILES, name="mig"), gpu(1000)),
    "ascend": (vendors.ASCEND.node("ascend"), vendors.ASCEND.limits()),
    "gpushare": (gpushare.gpushare_node("gpushare"), {gpushare.MEMORY: 1}),
    "vgpu": (volcano.vgpu_node("vgpu"), volcano.vgpu(1000)),
    "index": (volcano.older_gpu_node("index"), {volcano.OLDER_GPU_MEMORY: 1000}),
}


def metadata(**parts):
    return {"metadata": parts}


def refusal_of(write):
    """The policy's message, or None if the write is let through."""
    try:
        write()
    except ApiError as error:
        _, denied, message = str(error).partition("denied request: ")
        if error.status != HTTPStatus.FORBIDDEN or not denied:
            raise
        return message
    return None


class Caller(Api):
    """Its tries are dry runs, which pass through admission as any write does."""

    def try_patch(self, path, changes):
        return refusal_of(lambda: self.patch(f"{path}?dryRun=All", changes)) or ""

    def try_post(self, path, body):
        return refusal_of(lambda: self.post(f"{path}?dryRun=All", body)) or ""

    def try_annotating(self, name, annotations, subresource=""):
        return self.try_patch(pod_path(name) + subresource, metadata(annotations=annotations))


class World:
    """A pod of each dialect is bound on the node of its name, and "waiting" is not bound."""

    def __init__(self, cluster, cleanup):
        self.cluster, self._cleanup = cluster, cleanup
        self.admin = self._caller(cluster.plane.tokens["admin"])
        cluster.create(*(each for each, _ in DIALECTS.values()), pod("waiting", schedulerName="x"))
        cluster.start()
        self._make_accounts()
        self._install_policies()
        for name, (_, request) in DIALECTS.items():
            cluster.place(pod(name, request, nodeSelector={HOSTNAME_LABEL: name}))

    def caller(self, name, on_node=None):
        return self._caller(self.token(name, on_node))

    def token(self, name, on_node=None):
        """With `on_node`, the token is that of a pod there, as a kubelet would fetch it."""
        spec, namespace = {}, ACCOUNTS[name]
        if on_node:
            place = {"namespace": namespace, "nodeName": on_node, "serviceAccountName": name}
            self.cluster.ensure(pod(f"{name}-{on_node}", **place))
            spec["boundObjectRef"] = {"kind": "Pod", "name": f"{name}-{on_node}"}
        return rights.token_of(self.cluster.plane, name, namespace, **spec)

    def _caller(self, token):
        plane = self.cluster.plane
        caller = Caller(plane.port, plane.authority.certificate, token)
        return self._cleanup.enter_context(contextlib.closing(caller))

    def _own(self, manifest):
        self.cluster.create(manifest)
        self._cleanup.callback(self.cluster.api.delete, object_path(manifest))

    def _make_accounts(self):
        accounts = [{"name": name, "namespace": space} for name, space in ACCOUNTS.items()]
        for each in accounts:
            self.cluster.ensure({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": each})
        for manifest in rights.cluster_role("ample", [AMPLE_RIGHTS], accounts):
            self._own(manifest)

    def _install_policies(self):
        trusted = "--set=admissionPolicy.granters={system:serviceaccount:default:trusted}"
        objects = render(*map(preset, ("hami", "gpushare", "volcano")), trusted)
        agent = self.caller("allot-agent")
        user = f"system:serviceaccount:{OWN_NAMESPACE}:allot-agent"
        self.cluster.until(
            lambda: rights.is_allowed(self.cluster.plane, user, verb="update", resource="nodes"),
            "the rights to be in force",
        )

        def in_force():
            tries = (
                self.admin.try_annotating("waiting", {GRANTEE: "x"}),
                agent.try_patch(f"{NODES}/hami", metadata(annotations={"a": "b"})),
            )
            return [bool(each) for each in tries]

        # The API server follows a little later, and other tests must not meet them.
        self._cleanup.callback(self.cluster.until_equal, in_force, [False, False])
        for (kind, *_), manifest in objects.items():
            if kind.startswith("ValidatingAdmissionPolicy"):
                self._own(manifest)
        self.cluster.until_equal(in_force, [True, True])


@pytest.fixture(scope="module")
def world(plane, tmp_path_factory):
    with (
        vendor_scenario(plane, tmp_path_factory.mktemp("policy")) as cluster,
        contextlib.ExitStack() as cleanup,
    ):
        yield World(cluster, cleanup)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_nothing_that_a_bind_writes_can_be_changed_removed_or_copied(world, dialect):
    tenant = world.caller("tenant")
    grant = world.cluster.pod(dialect)["metadata"]["annotations"]
    assert len(grant) >= 3

    for key, value in grant.items():
        tries = (
            tenant.try_annotating(dialect, {key: f"{value}0"}),
            tenant.try_annotating(dialect, {key: None}),
            tenant.try_post(PODS, pod("copy", annotations={key: value})),
        )
        assert [each for each in tries if f"annotation {key} is" not in each] == [], key


@pytest.mark.parametrize("name", ["tenant", "allot-scheduler", "allot-controller", HAMI, None])
def test_no_way_of_writing_a_grant_is_open_to_others(world, name):
    """The "allot-scheduler" here is a namesake in another namespace, and None is an admin."""
    caller = world.caller(name) if name else world.admin
    forgery = {GRANTEE: world.cluster.pod("waiting")["metadata"]["uid"]}
    binding = {"apiVersion": "v1", "kind": "Binding", "target": {"name": "hami"}}
    binding |= metadata(name="waiting", annotations=forgery)

    assert FORGED in caller.try_annotating("waiting", forgery)
    assert FORGED in caller.try_annotating("waiting", forgery, "/status")
    assert FORGED in caller.try_annotating("hami", {RECORD: ";"}, "/status")
    assert FORGED in caller.try_post(f"{pod_path('waiting')}/binding", binding)
    assert FORGED in caller.try_post("/api/v1/namespaces/default/bindings", binding)
    assert FORGED in caller.try_post(PODS, pod("placed", nodeName="hami", annotations=forgery))


def test_all_else_stays_open(world):
    tenant = world.caller("tenant")
    wishes = {"hami.io/gpu-scheduler-policy": "spread", "huawei.com/vnpu-mode": "hami-core"}
    many = {f"example.com/note-{index}": "" for index in range(1000)}
    binding = {"apiVersion": "v1", "kind": "Binding", "target": {"name": "hami"}}

    assert not tenant.try_post(PODS, pod("new", gpu(1000), annotations=wishes | many))
    assert not tenant.try_annotating("hami", wishes)
    assert not tenant.try_patch(pod_path("hami"), metadata(labels={"a": "b"}))
    assert not tenant.try_patch(f"{pod_path('hami')}/status", {"status": {"phase": "Running"}})
    assert not tenant.try_post(f"{pod_path('waiting')}/binding", binding | metadata(name="waiting"))
    assert not world.caller("trusted").try_annotating("hami", {RECORD: ";"})


def test_the_presets_let_stock_plugins_serve_pods(world):
    cluster = world.cluster
    cluster.create(plugin_node("locked"))
    with SimulatedHamiPlugin(world.caller(HAMI)), SimulatedGpusharePlugin(world.caller(GPUSHARE)):
        cluster.place(pod("served", gpu(1000), nodeSelector={HOSTNAME_LABEL: "locked"}))
        cluster.place(pod("shared", {gpushare.MEMORY: 1}))

        cluster.until_equal(lambda: annotation(cluster.pod("served"), PHASE), "success")
        cluster.until_equal(lambda: annotation(cluster.pod("shared"), gpushare.ASSIGNED), "true")

    receipt = {"volcano.sh/bind-phase": "success", "volcano.sh/devices-to-allocate": ""}
    assert not world.caller(VOLCANO).try_annotating("vgpu", receipt)
    assert not world.caller(HAMI).try_annotating("mig", {vendors.MIG_ALLOCATIONS: "[]"})
    assert FORGED in world.caller(HAMI).try_annotating("waiting", {PHASE: "allocating"})
    assert FORGED in world.caller(GPUSHARE).try_annotating("gpushare", {gpushare.INDEX: "1"})


def test_without_a_preset_no_plugin_is_named():
    assert "device-plugin" not in json.dumps(render()["ValidatingAdmissionPolicy", "allot-grants"])


@pytest.mark.parametrize("name", ["allot-agent", "allot-detector"])
@pytest.mark.parametrize(
    ("subresource", "changes"),
    [
        ("", metadata(annotations={INVENTORY: "[]"}, labels={"nvidia.com/gpu.count": "0"})),
        ("", metadata(labels={"feature.node.kubernetes.io/pci-10de.present": "true"})),
        ("/status", {"status": {"capacity": {gpushare.COUNT: "1"}}}),
    ],
    ids=["inventory", "features", "capacity"],
)
def test_a_node_is_described_only_from_that_node(world, name, subresource, changes):
    path = f"{NODES}/hami{subresource}"

    assert not world.caller(name, "hami").try_patch(path, changes)
    assert "for node mig and its pods only" in world.caller(name, "mig").try_patch(path, changes)
    assert "names no node" in world.caller(name).try_patch(path, changes)


def test_the_detector_labels_its_own_node(world, tmp_path):
    cluster, gpus = world.cluster, Gpus(tmp_path, loaded=False)
    gpus.add()
    (tmp_path / "os-release").write_text("ID=debian\nVERSION_ID=12\n")
    sources = (f"--sysfs-root={gpus.sysfs}", f"--os-release={tmp_path / 'os-release'}")
    user = {"token": world.token("allot-detector", "index")}

    detector = cluster.start("--node-name=index", *sources, role=DETECTOR, user=user)

    assert "allot.dev/detected" in cluster.api.get(f"{NODES}/index")["metadata"]["labels"]
    cluster.stop(detector)


def test_an_agent_marks_only_its_own_nodes_pods(world):
    agent = world.caller("allot-agent", "hami")
    receipt = {PHASE: "failed", TO_ALLOCATE: ""}

    assert not agent.try_annotating("hami", receipt)
    assert "its pods only" in agent.try_annotating("mig", receipt)
    assert agent.try_annotating("waiting", receipt)
    assert agent.try_annotating("hami", {RECORD: ";"})
    assert FORGED in world.caller("allot-detector", "hami").try_annotating("hami", receipt)


OWNER = {"apiVersion": "v1", "kind": "Namespace", "name": "gone", "uid": "0"}


@pytest.mark.parametrize(
    ("path", "changes", "refusal"),
    [
        (f"{NODES}/hami", {"spec": {"unschedulable": True}}, "no spec"),
        (f"{NODES}/hami", metadata(ownerReferences=[OWNER]), "no spec, owners"),
        (f"{NODES}/hami", metadata(labels={"team": "secret"}), "only the labels"),
        (f"{NODES}/hami/status", metadata(labels={HOSTNAME_LABEL: None}), "only the labels"),
        (pod_path("hami"), {"spec": {"activeDeadlineSeconds": 1}}, "no spec"),
        (pod_path("hami"), metadata(finalizers=["example.com/stay"]), "no spec, owners"),
        (pod_path("hami"), metadata(labels={"app": "database"}), "only mark a pod"),
        (pod_path("hami"), metadata(annotations={"note": "x"}), "only mark a pod"),
    ],
)
def test_an_agent_can_do_no_more_to_its_own_node_and_pods(world, path, changes, refusal):
    assert refusal in world.caller("allot-agent", "hami").try_patch(path, changes)
