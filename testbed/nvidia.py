"""The GPU Operator's kinds and labels, and stand-ins for the kubelets of its nodes."""

import contextlib
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any

from testbed import Json, volcano
from testbed.api import ALL_PODS, NODES, Api, ApiError, pod_path
from testbed.manifests import node
from testbed.watch import Event, Follower

POLICIES = "/apis/nvidia.com/v1/clusterpolicies"
DRIVERS = "/apis/nvidia.com/v1alpha1/nvidiadrivers"
POLICY_NAME = "cluster-policy"
FEATURE = "feature.node.kubernetes.io/"
GPU_LABEL = f"{FEATURE}pci-10de.present"
DISCOVERY_MARK = "nfd.node.kubernetes.io/feature-labels"
PRESENT_LABEL = "nvidia.com/gpu.present"
DEPLOY = "nvidia.com/gpu.deploy."
STATE_LABEL = "nvidia.com/gpu-driver-upgrade-state"
KERNEL = "6.8.0-45-generic"
CRASH_RESTARTS = 11


def install_crds(api: Api) -> None:
    volcano.install_crds(api, (POLICIES, DRIVERS))


def cluster_policy(name: str = POLICY_NAME, **spec: object) -> Json:
    return volcano.custom_object("nvidia.com/v1", "ClusterPolicy", spec, name=name)


def nvidia_driver(name: str, **spec: object) -> Json:
    return volcano.custom_object("nvidia.com/v1alpha1", "NVIDIADriver", spec, name=name)


def gpu_node(
    name: str,
    labels: Mapping[str, str] | None = None,
    *,
    system: str = "ubuntu 24.04",
    kernel: str = KERNEL,
    runtime: str = "containerd://1.7.2",
    **spec: Any,
) -> Json:
    """As Node Feature Discovery leaves it."""
    os_id, version = system.split()
    found = {
        "kubernetes.io/os": "linux",
        GPU_LABEL: "true",
        f"{FEATURE}system-os_release.ID": os_id,
        f"{FEATURE}system-os_release.VERSION_ID": version,
        f"{FEATURE}kernel-version.full": kernel,
    }
    manifest = node(name, labels=found | dict(labels or {}), **spec)
    manifest["metadata"].setdefault("annotations", {})[DISCOVERY_MARK] = "pci-10de.present"
    manifest["status"]["nodeInfo"] = {"containerRuntimeVersion": runtime}
    return manifest


def deployed(manifest: Json) -> dict[str, str]:
    """A node's deploy labels, by operand."""
    labels = manifest["metadata"]["labels"]
    return {key.removeprefix(DEPLOY): labels[key] for key in labels if key.startswith(DEPLOY)}


def upgrade_state(manifest: Json) -> str | None:
    state: str | None = manifest["metadata"]["labels"].get(STATE_LABEL)
    return state


def operand_of(manifest: Json) -> str | None:
    """The label that names a pod's program, without what all of NVIDIA's have in common."""
    labels = manifest["metadata"].get("labels", {})
    app: str | None = labels.get("app", labels.get("name"))
    return app and app.removeprefix("nvidia-").removesuffix("-daemonset")


def is_driver(manifest: Json) -> bool:
    labels = manifest["metadata"].get("labels", {})
    return bool(labels.get("app.kubernetes.io/component") == "nvidia-driver")


def destined_node(manifest: Json) -> str | None:
    """Where the DaemonSet controller wants a pod."""
    affinity = manifest["spec"].get("affinity", {}).get("nodeAffinity")
    if not affinity:
        return None
    [term] = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    return str(term["matchFields"][0]["values"][0])


def daemon_pod(daemon_set: Json, on: str) -> Json:
    """As its controller makes it, and a scheduler leaves it."""
    owner, template = daemon_set["metadata"], daemon_set["spec"]["template"]
    reference = {"apiVersion": "apps/v1", "kind": "DaemonSet", "controller": True}
    metadata = template["metadata"] | {
        "name": f"{owner['name']}-{on}",
        "namespace": owner["namespace"],
        "ownerReferences": [reference | {"name": owner["name"], "uid": owner["uid"]}],
    }
    spec = template["spec"] | {"nodeName": on}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


class Kubelets(Follower):
    """Starts each pod that has a node, and finishes each deletion. Unless `binds` is cleared, it
    also puts the pods of DaemonSets on their nodes, as a scheduler would."""

    def __init__(self, api: Api) -> None:
        self.binds = True
        self.crashing: set[str] = set()  # Nodes on which no new driver starts.
        super().__init__(api, ALL_PODS, self._handle_while_there)

    def start(self, manifest: Json, *, ready: bool = True) -> None:
        container = {"name": manifest["spec"]["containers"][0]["name"], "image": "", "imageID": ""}
        container |= {"ready": ready, "restartCount": 0 if ready else CRASH_RESTARTS}
        container["state"] = {} if ready else {"waiting": {"reason": "CrashLoopBackOff"}}
        status = {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [container],
        }
        self._api.patch(f"{_path_of(manifest)}/status", {"status": status})

    def _handle_while_there(self, event: Event) -> None:
        if event.type != "DELETED":
            with _unless_outrun():
                self._advance(event.object)

    def _advance(self, manifest: Json) -> None:
        metadata, on = manifest["metadata"], manifest["spec"].get("nodeName")
        if "deletionTimestamp" in metadata:
            self._api.delete(_path_of(manifest), preconditions={"uid": metadata["uid"]})
        elif on and manifest["status"]["phase"] == "Pending":
            self.start(manifest, ready=not (is_driver(manifest) and on in self.crashing))
        elif not on and self.binds and (target := destined_node(manifest)):
            self._api.get(f"{NODES}/{target}")  # The controller may not know that it has gone.
            binding = {"metadata": {"name": metadata["name"]}, "target": {"name": target}}
            self._api.post(f"{_path_of(manifest)}/binding", binding)


def _path_of(manifest: Json) -> str:
    return pod_path(manifest["metadata"]["name"], manifest["metadata"]["namespace"])


@contextlib.contextmanager
def _unless_outrun() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
            raise
