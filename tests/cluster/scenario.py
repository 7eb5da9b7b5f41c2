"""One test's use of the control plane: what it does there, and the checks that end it."""

import contextlib
import itertools
from http import HTTPStatus

from testbed import audit, hami, kubeconfig, rights, volcano, waiting
from testbed.allot import SCHEDULER, Allot
from testbed.api import ALL_PODS, NODES, ApiError, collection_path, object_path, pod_path
from testbed.manifests import GPU, pod
from testbed.network import HOST
from testbed.proxy import FaultProxy
from testbed.watch import Recorder

MIB = 1 << 20
EVENTS = "/api/v1/events"
SYSTEM_CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
LONG_GRACE_SECONDS = 3600
# Short enough to wait out, and one step above the minimum so that a busy machine can keep it.
LEASE_SECONDS = 4
SHORT_WATCHES = ("--watch-timeout", "1")

# The API server drops the status that these are created with.
KINDS_WITH_SEPARATE_STATUS = ("PersistentVolume", "PersistentVolumeClaim", "PodDisruptionBudget")
NAMESPACED_COLLECTIONS = (
    ALL_PODS,
    "/api/v1/resourcequotas",
    "/apis/coordination.k8s.io/v1/leases",
)
OCCASIONAL_COLLECTIONS = (
    "/api/v1/persistentvolumeclaims",
    "/api/v1/persistentvolumes",
    "/apis/policy/v1/poddisruptionbudgets",
    "/apis/storage.k8s.io/v1/csidrivers",
    "/apis/storage.k8s.io/v1/csinodes",
    "/apis/storage.k8s.io/v1/csistoragecapacities",
    "/apis/storage.k8s.io/v1/storageclasses",
    "/apis/storage.k8s.io/v1/volumeattachments",
)


def leader_election(lease_seconds=LEASE_SECONDS):
    return ("--leader-elect", "--leader-elect-lease-duration", str(lease_seconds))


@contextlib.contextmanager
def scenario(plane, folder):
    """Every scenario ends with the same checks, and leaves the cluster empty."""
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(empty, plane)
        cluster = Scenario(plane, folder, cleanup)
        yield cluster
        cluster.check_promises()


def empty(plane):
    api = plane.api
    api.delete(NODES)
    for path in NAMESPACED_COLLECTIONS:
        version, _, plural = path.rpartition("/")
        for namespace in {item["metadata"]["namespace"] for item in api.items(path)}:
            if not namespace.startswith("kube-"):
                api.delete(f"{version}/namespaces/{namespace}/{plural}")
    for item in api.items(SYSTEM_CONFIG_MAPS):
        if item["metadata"]["name"].startswith("unhealthy-gpu-"):
            api.delete(f"{SYSTEM_CONFIG_MAPS}/{item['metadata']['name']}")
    for path in OCCASIONAL_COLLECTIONS:
        remove_all(api, path)
    plane.forget_events()


def remove_all(api, path):
    """A kind that the cluster does not serve has none."""
    if not (listing := volcano.find(api, path)):
        return
    kind = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")}
    for item in listing["items"]:
        remove(api, kind | item)


def remove(api, manifest):
    """Finalizers go after the deletion, or a controller would put them back."""
    try:
        api.delete(object_path(manifest))
        api.patch(object_path(manifest), {"metadata": {"finalizers": None}})
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise


def scheduled_condition(manifest):
    conditions = manifest["status"].get("conditions", [])
    return next((each for each in conditions if each["type"] == "PodScheduled"), {})


def node_of(manifest):
    return manifest["spec"].get("nodeName")


def nominated_node_of(manifest):
    return manifest["status"].get("nominatedNodeName")


def is_terminating(manifest):
    return "deletionTimestamp" in manifest["metadata"]


def card_ids(manifest):
    return [grant.card for grants in hami.grants_of(manifest) for grant in grants]


def booked_mib(allot, node, index=0):
    """The memory booked on a card that `manifests.cards` named."""
    card = f"GPU-{node}-{index}"
    return (allot.metric("allot_card_memory_booked_bytes", node=node, card=card) or 0) / MIB


class Scenario:
    """Nodes and pods reach allot on separate watches, in no fixed order. So a test that expects a
    certain choice makes its nodes before it starts allot, or waits until allot has seen them."""

    def __init__(self, plane, folder, cleanup):
        self.plane = plane
        self.api = plane.api
        self.folder = folder
        self.node_recorder = cleanup.enter_context(Recorder(self.api, NODES))
        self.pod_recorder = cleanup.enter_context(Recorder(self.api, ALL_PODS))
        self._cleanup = cleanup
        self._serials = itertools.count()
        self._proxies = []
        self._tokens = set(plane.tokens.values())
        self._launched = []
        self._running = []

    # Schedulers and proxies

    def start_proxy(self, keys=None):
        proxy = FaultProxy(self.api, keys or self.plane.serving_keys)
        self._proxies.append(self._cleanup.enter_context(proxy))
        return proxy

    def kubeconfig(self, *, via=None, user=None, server=None, role=None, **context):
        """`server` overrides fields of the cluster entry. The user is the one given, else the
        account that `role` ships with, else an admin."""
        entry = kubeconfig.cluster_entry((via or self.plane).port, self.plane.authority.certificate)
        entry |= server or {}
        if not user and role in rights.ROLE_FILES:
            user = {"token": rights.shipped_token(self.plane, role)}
        user = user or {"token": self.plane.tokens["admin"]}
        self._tokens.add(user.get("token"))
        file = self.folder / f"kubeconfig-{next(self._serials)}"
        return kubeconfig.write(file, entry, user, **context)

    def user_of(self, account):
        """For a kubeconfig: a service account of `testbed.rights`, once its role is in force."""
        for manifest in account.manifests():
            self.ensure(manifest)
        self.until(
            lambda: rights.is_allowed(self.plane, account.user, verb="get", resource="pods"),
            f"{account.name}'s role",
        )
        return {"token": rights.token_of(self.plane, account.name, rights.NAMESPACE)}

    def start_kube_scheduler(self, scheduler_name, *extenders, **settings):
        scheduler = self.plane.start_kube_scheduler(scheduler_name, extenders, **settings)
        self._cleanup.callback(lambda: print(f"--- {scheduler.log_file}\n{scheduler.log_tail()}"))
        return self._cleanup.enter_context(scheduler)

    def launch(self, *flags, **options):
        """Run allot with just these flags, and do not wait for it. `options` are `Allot`'s."""
        allot = Allot(self.folder / f"allot-{len(self._launched)}.log", *flags, **options)
        self._cleanup.callback(lambda: print(f"--- {allot.log_file}\n{allot.log_tail()}"))
        self._cleanup.enter_context(allot)
        self._launched.append(allot)
        self._running.append(allot)
        return allot

    def start(
        self, *flags, role=SCHEDULER, env=None, program=(), network=HOST, **kubeconfig_options
    ):
        config = self.kubeconfig(role=role, **kubeconfig_options)
        allot = self.launch(
            "--kubeconfig", config, *flags, role=role, env=env, program=program, network=network
        )
        allot.wait_until_ready()
        return allot

    def stop(self, allot):
        allot.check_alive()
        self._running.remove(allot)
        assert allot.stop() == 0

    def kill(self, allot):
        allot.check_alive()
        self._running.remove(allot)
        allot.kill()

    def wait_for_exit(self, allot):
        self._running.remove(allot)
        return allot.wait_for_exit()

    def restart(self, allot, *flags, **kubeconfig_options):
        """Replace a scheduler after SIGKILL. Both must have the books of the recount."""
        self.check_books(allot)
        self.kill(allot)
        successor = self.start(*flags, **kubeconfig_options)
        self.check_books(successor)
        return successor

    # Changing the cluster

    def create(self, *manifests):
        for manifest in manifests:
            self.api.create(manifest)
            if manifest["kind"] in KINDS_WITH_SEPARATE_STATUS and "status" in manifest:
                self.api.patch(f"{object_path(manifest)}/status", {"status": manifest["status"]})

    def namespace(self, name, **labels):
        """Create a namespace if need be, and give it just these labels."""
        manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        self.ensure(manifest)
        self.api.overwrite(object_path(manifest), {"/metadata/labels": labels})
        return name

    def priority_class(self, value, policy="Never"):
        """The name of a class. Unless told otherwise, its pods evict nobody."""
        name = f"priority-{value}-{policy.lower()}"
        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        self.ensure(kind | {"metadata": {"name": name}, "value": value, "preemptionPolicy": policy})
        # Admission looks classes up in a cache, which lags.
        self.until(lambda: self._admits(pod("trial", priorityClassName=name)), f"class {name}")
        return name

    def _admits(self, manifest):
        try:
            return self.api.post(f"{collection_path(manifest)}?dryRun=All", manifest)
        except ApiError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            return None

    def ensure(self, manifest):
        """For objects that stay from test to test."""
        try:
            self.api.create(manifest)
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise

    def patch_node(self, name, **changes):
        self.api.patch(f"{NODES}/{name}", changes)

    def delete_node(self, name):
        self.api.delete(f"{NODES}/{name}")

    def annotate_node(self, name, annotations):
        self.patch_node(name, metadata={"annotations": annotations})

    def cordon(self, name, *, closed=True):
        self.patch_node(name, spec={"unschedulable": closed})

    def set_node_status(self, name, **status):
        self.api.patch(f"{NODES}/{name}/status", {"status": status})

    def set_allocatable(self, name, resource, amount):
        self.set_node_status(name, allocatable={resource: str(amount)})

    def set_gpus(self, name, count):
        self.set_allocatable(name, GPU, count)

    def annotate_pod(self, name, annotations):
        self.api.patch(pod_path(name), {"metadata": {"annotations": annotations}})

    def label_pod(self, name, **labels):
        self.api.patch(pod_path(name), {"metadata": {"labels": labels}})

    def remove_gates(self, name):
        self.api.patch(pod_path(name), {"spec": {"schedulingGates": None}})

    def set_pod_status(self, name, **status):
        self.api.patch(f"{pod_path(name)}/status", {"status": status})

    def delete_pod(self, name, grace_seconds=0):
        self.api.delete(pod_path(name), grace_seconds)

    # Looking

    def pod(self, name, namespace="default"):
        return self.api.get(pod_path(name, namespace))

    def bound_pods(self):
        return self.api.items(ALL_PODS, fieldSelector="spec.nodeName!=")

    def unbound_pods(self):
        return self.api.items(ALL_PODS, fieldSelector="spec.nodeName=")

    def versions_of(self, name):
        history = self.pod_recorder.history()
        return [event.object for event in history if event.object["metadata"]["name"] == name]

    def events(self, name, reason):
        return self.api.items(EVENTS, fieldSelector=f"involvedObject.name={name},reason={reason}")

    def lease(self, name="allot-scheduler", namespace="default"):
        return self.api.get(f"{LEASES.format(namespace=namespace)}/{name}")

    # Waiting

    def until(self, probe, what, **options):
        """Wait, but fail at once if allot exits."""

        def probe_while_alive():
            for allot in self._running:
                allot.check_alive()
            return probe()

        return waiting.wait_until(probe_while_alive, what, **options)

    def until_equal(self, probe, expected):
        self.until(lambda: probe() == expected, lambda: f"{expected!r}, with {probe()!r} now")

    def wait_for_metric(self, allot, expected, name, **labels):
        self.until_equal(lambda: {name: allot.metric(name, **labels)}, {name: expected})

    def wait_for_hits(self, fault, count=1):
        """Returns the first request that the fault applied to."""
        self.until(lambda: len(fault.hits) >= count, f"{count} requests to meet {fault}")
        return fault.hits[0]

    def wait_for_requests(self, proxy, matches, count=1):
        """Wait for matching requests beyond those seen so far."""
        wanted = len(proxy.seen(matches)) + count
        self.until(lambda: len(proxy.seen(matches)) >= wanted, f"{count} more requests")

    def wait_for_event(self, name, reason):
        return self.until(lambda: self.events(name, reason), f"a {reason} Event on {name}")[0]

    def wait_until_bound(self, name, namespace="default"):
        def if_bound():
            current = self.pod(name, namespace)
            return current if node_of(current) else None

        return self.until(
            if_bound,
            lambda: f"{name} to be bound: {scheduled_condition(self.pod(name, namespace))}",
        )

    def wait_until_refused(self, name, *fragments, reason="Unschedulable"):
        """Wait until a pod says why it waits, which shows that allot has considered it."""

        def if_explained():
            current = self.pod(name)
            assert node_of(current) is None, f"{name} should wait"
            condition = scheduled_condition(current)
            explained = (
                condition.get("status") == "False"
                and condition.get("reason") == reason
                and all(fragment in condition.get("message", "") for fragment in fragments)
            )
            return condition if explained else None

        return self.until(
            if_explained,
            lambda: f"{name} to be {reason} {fragments}: {scheduled_condition(self.pod(name))}",
        )

    def wait_until_nominated(self, name, reason):
        """Wait until a pod holds room on a node that it cannot go to yet, and return the node."""
        self.wait_until_refused(name, reason=reason)
        return self.until(lambda: nominated_node_of(self.pod(name)), f"{name} to be nominated")

    def place(self, manifest):
        """Create a pod and return it once it is bound."""
        self.create(manifest)
        return self.wait_until_bound(
            manifest["metadata"]["name"], manifest["metadata"]["namespace"]
        )

    def refuse(self, manifest, *fragments, **options):
        """Create a pod and return its condition once it says why it waits."""
        self.create(manifest)
        return self.wait_until_refused(manifest["metadata"]["name"], *fragments, **options)

    def place_canary(self):
        """Bind a pod that asks for nothing. By then allot has seen every earlier change to a pod
        and, as Events queue behind other writes, has acted on them."""
        name = f"canary-{next(self._serials)}"
        self.place(pod(name))
        self.wait_for_event(name, "Scheduled")
        return name

    # Checks

    def check_books(self, allot):
        def findings():
            return audit.misreported(
                allot.scrape(), self.api.items(NODES), self.api.items(ALL_PODS)
            )

        self.until_equal(findings, [])

    def overbooking_binds(self):
        return audit.overbooking_binds(self.node_recorder.history(), self.pod_recorder.history())

    def check_promises(self):
        for proxy in self._proxies:
            proxy.heal()
        for allot in list(self._running):
            if allot.role == SCHEDULER and allot.is_ready():
                self.check_books(allot)
            self.stop(allot)
        assert self.overbooking_binds() == []
        for allot in self._launched:
            assert not allot.has_sanitizer_report(), allot.log()
            assert not any(token in allot.log() for token in self._tokens if token)
