"""Builders for volumes, claims and what CSI drivers publish."""

from collections.abc import Mapping, Sequence

from testbed import Json
from testbed.manifests import HOSTNAME_LABEL
from testbed.rules import node_term

STORAGE_API = "storage.k8s.io/v1"
DRIVER = "disks.example.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
EPHEMERAL_VOLUME_NAME = "scratch"


def _manifest(version: str, kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def _in_default_namespace(manifest: Json) -> Json:
    return manifest | {"metadata": manifest["metadata"] | {"namespace": "default"}}


def storage_class(name: str, provisioner: str = DRIVER, **fields: object) -> Json:
    """Unless told otherwise, its claims wait for their first consumer."""
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"} | fields
    return _manifest(STORAGE_API, "StorageClass", name, **fields)


def reachable_from(*terms: Json) -> Json:
    """A volume's node affinity."""
    return {"required": {"nodeSelectorTerms": list(terms)}}


def volume(
    name: str, class_name: str = "", gib: int = 1, *, node: str | None = None, **spec: object
) -> Json:
    """A CSI volume that only `node` can reach, if one is given."""
    defaults: Json = {
        "storageClassName": class_name,
        "capacity": {"storage": f"{gib}Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": DRIVER, "volumeHandle": name},
    }
    if node:
        defaults["nodeAffinity"] = reachable_from(node_term(HOSTNAME_LABEL, "In", node))
    return _manifest("v1", "PersistentVolume", name, spec=defaults | spec)


def claim(name: str, class_name: str = "", gib: int = 1, **spec: object) -> Json:
    defaults = {
        "storageClassName": class_name,
        "resources": {"requests": {"storage": f"{gib}Gi"}},
        "accessModes": ["ReadWriteOnce"],
    }
    manifest = _manifest("v1", "PersistentVolumeClaim", name, spec=defaults | spec)
    return _in_default_namespace(manifest)


def claim_reference(name: str) -> Json:
    return {"namespace": "default", "name": name}


def uses(*claim_names: str) -> list[Json]:
    """A pod's volumes."""
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claim_names]


def ephemeral(template: Json) -> Json:
    """A pod's volume whose claim is made for it, after the claim `template`."""
    source = {"volumeClaimTemplate": {"spec": template["spec"]}}
    return {"name": EPHEMERAL_VOLUME_NAME, "ephemeral": source}


def ephemeral_claim_name(pod_name: str) -> str:
    return f"{pod_name}-{EPHEMERAL_VOLUME_NAME}"


def csi_driver(name: str = DRIVER, *, publishes_capacity: bool = True) -> Json:
    return _manifest(STORAGE_API, "CSIDriver", name, spec={"storageCapacity": publishes_capacity})


def csi_node(node: str, attach_limits: Mapping[str, int | None]) -> Json:
    drivers: Sequence[Json] = [
        {"name": driver, "nodeID": node, "allocatable": {"count": limit}}
        for driver, limit in attach_limits.items()
    ]
    return _manifest(STORAGE_API, "CSINode", node, spec={"drivers": drivers})


def capacity(class_name: str, node: str, gib: int, **fields: object) -> Json:
    """What a driver can still provision on one node."""
    defaults = {
        "storageClassName": class_name,
        "capacity": f"{gib}Gi",
        "nodeTopology": {"matchLabels": {HOSTNAME_LABEL: node}},
    }
    name = f"{class_name}-{node}"
    manifest = _manifest(STORAGE_API, "CSIStorageCapacity", name, **(defaults | fields))
    return _in_default_namespace(manifest)


def attachment(volume_name: str, node: str, driver: str = DRIVER) -> Json:
    spec = {"attacher": driver, "nodeName": node, "source": {"persistentVolumeName": volume_name}}
    return _manifest(STORAGE_API, "VolumeAttachment", f"{volume_name}-{node}", spec=spec)
