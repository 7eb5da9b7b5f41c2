"""A running pod of an Indexed Job, with all that the API server and a kubelet add to it."""

import re
from typing import Any

from testbed import Json
from testbed.hami import RECORD
from testbed.manifests import SCHEDULER_NAME, Resources, quantities

BLANK = re.compile(r"@(\w+)@")
TIME = "2025-03-04T05:06:07Z"
IMAGE = "registry.example.com/research/trainer:2025.03.1-cuda12.4"
DIGEST = "sha256:" + "0123456789abcdef" * 4
TOKEN_VOLUME = "kube-api-access-x7k2p"
TOKEN_MOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
CONDITIONS = (
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
)
LIST_KEYS = ("mountPath", "uid", "name", "type", "ip")  # By which managedFields names an item.


def _owned(value: Any) -> Json:
    """The fields of a value, in the notation of managedFields."""
    if isinstance(value, dict):
        return {f"f:{key}": _owned(member) for key, member in value.items()}
    if not isinstance(value, list):
        return {}
    return {
        f'k:{{"{key}":"{item[key]}"}}': {".": {}, **_owned(item)}
        for item in value
        if isinstance(item, dict) and (key := next((k for k in LIST_KEYS if k in item), None))
    }


def _manager(name: str, fields: Json, **more: str) -> Json:
    entry = {"apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": _owned(fields)}
    return entry | {"manager": name, "operation": "Update", "time": TIME, **more}


def _container(limits: Resources) -> Json:
    settings = {"MASTER_ADDR": "@job@-0.@job@", "MASTER_PORT": "29500", "NCCL_DEBUG": "WARN"}
    return {
        "name": "trainer",
        "image": IMAGE,
        "imagePullPolicy": "IfNotPresent",
        "command": ["python", "-m", "train", "--config", "/data/config.yaml"],
        "env": [{"name": name, "value": value} for name, value in settings.items()],
        "resources": {"limits": quantities(limits), "requests": quantities(limits)},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": [
            {"mountPath": "/dev/shm", "name": "shared-memory"},
            {"mountPath": TOKEN_MOUNT, "name": TOKEN_VOLUME, "readOnly": True},
        ],
    }


def _spec(limits: Resources) -> Json:
    namespace = {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
        {"downwardAPI": {"items": [namespace | {"path": "namespace"}]}},
    ]
    tolerance = {"effect": "NoExecute", "operator": "Exists", "tolerationSeconds": 300}
    return {
        "containers": [_container(limits)],
        "dnsPolicy": "ClusterFirst",
        "enableServiceLinks": True,
        "hostname": "@job@-@index@",
        "nodeName": "@node@",
        "preemptionPolicy": "PreemptLowerPriority",
        "priority": 0,
        "restartPolicy": "Never",
        "schedulerName": SCHEDULER_NAME,
        "securityContext": {},
        "serviceAccount": "default",
        "serviceAccountName": "default",
        "terminationGracePeriodSeconds": 30,
        "tolerations": [
            tolerance | {"key": f"node.kubernetes.io/{state}"}
            for state in ("not-ready", "unreachable")
        ],
        "volumes": [
            {"emptyDir": {"medium": "Memory"}, "name": "shared-memory"},
            {"name": TOKEN_VOLUME, "projected": {"defaultMode": 420, "sources": sources}},
        ],
    }


def _status() -> Json:
    condition = {"lastProbeTime": None, "lastTransitionTime": TIME, "status": "True"}
    container = {
        "containerID": f"containerd://{DIGEST.removeprefix('sha256:')}",
        "image": IMAGE,
        "imageID": f"{IMAGE}@{DIGEST}",
        "lastState": {},
        "name": "trainer",
        "ready": True,
        "restartCount": 0,
        "started": True,
        "state": {"running": {"startedAt": TIME}},
    }
    return {
        "conditions": [condition | {"type": each} for each in CONDITIONS],
        "containerStatuses": [container],
        "hostIP": "192.0.2.17",
        "hostIPs": [{"ip": "192.0.2.17"}],
        "phase": "Running",
        "podIP": "198.51.100.23",
        "podIPs": [{"ip": "198.51.100.23"}],
        "qosClass": "Guaranteed",
        "startTime": TIME,
    }


def template(limits: Resources, record: str | None) -> Json:
    """It has a BLANK for each thing that differs from pod to pod."""
    job = {"controller-uid": "@job_uid@", "job-name": "@job@"}
    index = {"batch.kubernetes.io/job-completion-index": "@index@"}
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "@job@", "uid": "@job_uid@"}
    given = {
        "annotations": index | ({RECORD: record} if record else {}),
        "generateName": "@job@-@index@-",
        "labels": {
            "app.kubernetes.io/name": "trainer",
            **job,
            **{f"batch.kubernetes.io/{key}": value for key, value in job.items()},
            **index,
        },
        "ownerReferences": [owner | {"blockOwnerDeletion": True, "controller": True}],
    }
    spec, status = _spec(limits), _status()
    metadata = given | {
        "creationTimestamp": TIME,
        "managedFields": [
            _manager("kube-controller-manager", {"metadata": given, "spec": spec}),
            _manager("kubelet", {"status": status}, subresource="status"),
        ],
        "name": "@job@-@index@-q8z4m",
        "namespace": "@namespace@",
        "resourceVersion": "@version@",
        "uid": "@uid@",
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}
