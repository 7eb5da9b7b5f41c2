"""Volcano's gangs, queues, network domains and GPU nodes, and the definitions of their kinds."""

import json
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from testbed import REPOSITORY, Json
from testbed.api import Api, ApiError
from testbed.hami import MODE, Card, Grant, decode_grants
from testbed.manifests import Resources, cards, node, pod, quantities
from testbed.waiting import wait_until

SCHEDULING = "scheduling.volcano.sh/v1beta1"
TOPOLOGY = "topology.volcano.sh/v1alpha1"
BATCH = "batch.volcano.sh/v1alpha1"
BUS = "bus.volcano.sh/v1alpha1"
FLOW = "flow.volcano.sh/v1alpha1"
COSCHEDULING = "scheduling.x-k8s.io/v1alpha1"

POD_GROUPS = f"/apis/{SCHEDULING}/podgroups"
QUEUES = f"/apis/{SCHEDULING}/queues"
HYPERNODES = f"/apis/{TOPOLOGY}/hypernodes"
COSCHEDULING_GROUPS = f"/apis/{COSCHEDULING}/podgroups"
JOBS = f"/apis/{BATCH}/jobs"
CRON_JOBS = f"/apis/{BATCH}/cronjobs"
COMMANDS = f"/apis/{BUS}/commands"
JOB_FLOWS = f"/apis/{FLOW}/jobflows"
JOB_TEMPLATES = f"/apis/{FLOW}/jobtemplates"
JOB_COLLECTIONS = (JOBS, CRON_JOBS, COMMANDS, JOB_FLOWS, JOB_TEMPLATES)
COLLECTIONS = (POD_GROUPS, QUEUES, HYPERNODES, COSCHEDULING_GROUPS, *JOB_COLLECTIONS)
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CRD_FOLDER = REPOSITORY / "deploy" / "chart" / "crds"

GROUP_NAME = "scheduling.k8s.io/group-name"
TASK_ROLE = "volcano.sh/task-spec"
QUEUE_NAME = "scheduling.volcano.sh/queue-name"
GROUP_MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
PREEMPTABLE = "volcano.sh/preemptable"
COSCHEDULING_LABEL = "scheduling.x-k8s.io/pod-group"

VGPU_INVENTORY = "volcano.sh/node-vgpu-register"
VGPU_NUMBER = "volcano.sh/vgpu-number"
VGPU_MEMORY = "volcano.sh/vgpu-memory"
VGPU_MEMORY_PERCENT = "volcano.sh/vgpu-memory-percentage"
VGPU_CORES = "volcano.sh/vgpu-cores"
VGPU_RECORD = "volcano.sh/vgpu-ids-new"
OLDER_GPU_RECORD = "volcano.sh/gpu-index"
OLDER_GPU_MEMORY = "volcano.sh/gpu-memory"
OLDER_GPU_NUMBER = "volcano.sh/gpu-number"

DEFAULT_ACTIONS = "enqueue, allocate, backfill"
DEFAULT_PLUGINS = ("priority", "gang", "conformance", "drf", "predicates", "proportion")

Strings = Mapping[str, str]


def pod_group_path(name: str, namespace: str = "default") -> str:
    return f"/apis/{SCHEDULING}/namespaces/{namespace}/podgroups/{name}"


def queue_path(name: str) -> str:
    return f"{QUEUES}/{name}"


def given(fields: Mapping[str, object]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _amounts(resources: Resources | None) -> dict[str, str] | None:
    return None if resources is None else quantities(resources)


def custom_object(version: str, kind: str, spec: Mapping[str, object], **metadata: object) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": given(metadata), "spec": given(spec)}


# Gangs


def pod_group(
    name: str,
    min_member: int | None = None,
    *,
    min_resources: Resources | None = None,
    namespace: str = "default",
    annotations: Strings | None = None,
    **spec: object,
) -> Json:
    """Other keywords go in its spec, as `queue` and `minTaskMember` do."""
    spec = {"minMember": min_member, "minResources": _amounts(min_resources), **spec}
    return custom_object(
        SCHEDULING, "PodGroup", spec, name=name, namespace=namespace, annotations=annotations
    )


def member(
    name: str,
    group: str,
    *limits: Resources,
    role: str | None = None,
    annotations: Strings | None = None,
    **pod_options: Any,
) -> Json:
    joining = given({GROUP_NAME: group, TASK_ROLE: role})
    return pod(name, *limits, annotations=joining | dict(annotations or {}), **pod_options)


def gang(
    name: str,
    size: int,
    *limits: Resources,
    min_member: int | None = None,
    namespace: str = "default",
    pod_options: Mapping[str, Any] | None = None,
    **group_options: Any,
) -> list[Json]:
    """A PodGroup, then its pods <name>-0, <name>-1 and so on. By default it needs them all."""
    minimum = size if min_member is None else min_member
    pods = [
        member(f"{name}-{index}", name, *limits, namespace=namespace, **(pod_options or {}))
        for index in range(size)
    ]
    return [pod_group(name, minimum, namespace=namespace, **group_options), *pods]


def coscheduling_group(
    name: str,
    min_member: int,
    *,
    min_resources: Resources | None = None,
    namespace: str = "default",
    **spec: object,
) -> Json:
    """scheduler-plugins' PodGroup, which pods join by `COSCHEDULING_LABEL`."""
    spec = {"minMember": min_member, "minResources": _amounts(min_resources), **spec}
    return custom_object(COSCHEDULING, "PodGroup", spec, name=name, namespace=namespace)


def workload(
    kind: str,
    name: str,
    size: int,
    *limits: Resources,
    min_member: int | str | None = None,
    on_pods: bool = False,
    **spec: object,
) -> Json:
    """A Deployment, ReplicaSet, StatefulSet or Job, whose pods have the label `app`.

    Its minimum is an annotation on itself, or with `on_pods` on its template.
    """
    wishes = {GROUP_MIN_MEMBER: str(size if min_member is None else min_member)}
    labels = {"app": name}
    template = {
        "metadata": {"labels": labels, "annotations": wishes if on_pods else {}},
        "spec": pod(name, *limits, restartPolicy="Never" if kind == "Job" else "Always")["spec"],
    }
    sizing: Json = {"replicas": size, "selector": {"matchLabels": labels}}
    return custom_object(
        "batch/v1" if kind == "Job" else "apps/v1",
        kind,
        {"template": template, **({"parallelism": size} if kind == "Job" else sizing), **spec},
        name=name,
        namespace="default",
        annotations=None if on_pods else wishes,
    )


def pods_of(owner: Json, count: int) -> list[Json]:
    """What its controller would make for a workload, as the API server has returned that."""
    name, uid = owner["metadata"]["name"], owner["metadata"]["uid"]
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": name, "uid": uid, "controller": True}
    pods = [pod(f"{name}-{index}") for index in range(count)]
    for each in pods:
        each["metadata"]["ownerReferences"] = [reference]
    return pods


def group_of(manifest: Json) -> str | None:
    """The group that a pod names, under either API."""
    metadata = manifest["metadata"]
    annotations: Strings = metadata.get("annotations", {})
    labels: Strings = metadata.get("labels", {})
    return annotations.get(GROUP_NAME) or labels.get(COSCHEDULING_LABEL)


# Queues and topology


def queue(
    name: str,
    *,
    deserved: Resources | None = None,
    guarantee: Resources | None = None,
    capability: Resources | None = None,
    state: str | None = None,
    annotations: Strings | None = None,
    **spec: object,
) -> Json:
    """Other keywords go in its spec, as `weight` and `parent` do."""
    amounts = {
        "deserved": _amounts(deserved),
        "guarantee": None if guarantee is None else {"resource": quantities(guarantee)},
        "capability": _amounts(capability),
    }
    manifest = custom_object(
        SCHEDULING, "Queue", amounts | spec, name=name, annotations=annotations
    )
    return manifest | ({"status": {"state": state}} if state else {})


def hypernode(
    name: str,
    tier: int,
    *,
    nodes: Sequence[str] = (),
    pattern: str | None = None,
    labels: Strings | None = None,
    children: Sequence[str] = (),
    **spec: object,
) -> Json:
    """Of nodes picked by name, by `pattern` or by `labels`, and of the HyperNodes `children`."""
    selectors: list[tuple[str, Json]] = [("Node", {"exactMatch": {"name": n}}) for n in nodes]
    if pattern is not None:
        selectors.append(("Node", {"regexMatch": {"pattern": pattern}}))
    if labels is not None:
        selectors.append(("Node", {"labelMatch": {"matchLabels": dict(labels)}}))
    selectors += [("HyperNode", {"exactMatch": {"name": child}}) for child in children]
    members = [{"type": kind, "selector": selector} for kind, selector in selectors]
    spec = {"tier": tier, "members": members or None, **spec}
    return custom_object(TOPOLOGY, "HyperNode", spec, name=name)


# Cards


def vgpu_node(
    name: str, inventory: Sequence[Card] | None = None, *, mode: str = MODE, **node_options: Any
) -> Json:
    """A node with Volcano's vGPU plugin. Unless told otherwise it has one card, of 16000 MiB."""
    inventory = cards(name) if inventory is None else inventory
    totals = {
        VGPU_NUMBER: sum(card.slots for card in inventory),
        VGPU_MEMORY: sum(card.memory_mib for card in inventory),
        VGPU_CORES: sum(card.cores for card in inventory),
    }
    register = "".join(
        f"{card.id},{card.slots},{card.memory_mib},{card.model},{json.dumps(card.healthy)},{mode}:"
        for card in inventory
    )
    manifest = node(name, totals, **node_options)
    manifest["metadata"]["annotations"] = {VGPU_INVENTORY: register}
    return manifest


def vgpu(
    memory: int | None = None,
    *,
    count: int | None = 1,
    percent: int | None = None,
    cores: int | None = None,
) -> Resources:
    """A container's request for `count` cards, whole unless a share is given."""
    return given(
        {VGPU_NUMBER: count, VGPU_MEMORY: memory, VGPU_MEMORY_PERCENT: percent, VGPU_CORES: cores}
    )


def older_gpu_node(name: str, count: int = 1, memory_mib: int = 16000, **node_options: Any) -> Json:
    """A node with Volcano's older plugin, which offers only the totals of `count` equal cards."""
    totals = {OLDER_GPU_NUMBER: count, OLDER_GPU_MEMORY: count * memory_mib}
    return node(name, totals, **node_options)


def decode_vgpu_inventory(text: str) -> list[Card]:
    """The cards, or none if it is unreadable."""
    entries = [entry.split(",") for entry in text.split(":") if entry]
    try:
        return [
            Card(card, int(memory), model, int(slots), healthy=health == "true")
            for card, slots, memory, model, health, *_ in entries
        ]
    except ValueError:
        return []


def vgpu_record(*containers: Sequence[Grant]) -> dict[str, str]:
    """The annotation of a pod that Volcano has placed. Containers without cards are left out."""
    entries = (
        "".join(f"{card},NVIDIA,{memory},{cores}:" for card, memory, cores in grants)
        for grants in containers
    )
    return {VGPU_RECORD: ";".join(entries)}


def vgpu_grants_of(manifest: Json) -> list[list[Grant]]:
    """A pod's grants for each container that asks, or none if its record is unreadable."""
    record = manifest["metadata"].get("annotations", {}).get(VGPU_RECORD, "")
    try:
        return [decode_grants(entry) for entry in record.split(";") if entry]
    except ValueError:
        return []


def older_indexes_of(manifest: Json) -> list[int]:
    """The cards that a pod has of the older plugin, or none if its record is unreadable."""
    record = manifest["metadata"].get("annotations", {}).get(OLDER_GPU_RECORD, "")
    try:
        return [int(index) for index in record.split(",")]
    except ValueError:
        return []


# Configuration


def scheduler_conf(
    actions: str = DEFAULT_ACTIONS, plugins: Sequence[str | Json] = DEFAULT_PLUGINS, **rest: object
) -> str:
    """The text of a file with one tier. A plugin is a name, or an entry with its arguments.

    Other keywords are top-level keys, as `configurations` is.
    """
    entries = [{"name": each} if isinstance(each, str) else each for each in plugins]
    lines = [f"actions: {json.dumps(actions)}", "tiers:", "- plugins:"]
    lines += [f"  - {json.dumps(entry)}" for entry in entries]
    lines += [f"{key}: {json.dumps(value)}" for key, value in rest.items()]
    return "".join(f"{line}\n" for line in lines)


# Definitions


def coscheduling_crd() -> Json:
    """Enough of scheduler-plugins' definition to store its groups. allot does not ship it."""
    group, version = COSCHEDULING.split("/")
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": anything, "status": anything}}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    return custom_object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "PodGroup", "plural": "podgroups"},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
        name=_crd_name(COSCHEDULING_GROUPS),
    )


def install_crds(api: Api, collections: Sequence[str] = COLLECTIONS) -> None:
    """Define the kinds that are missing, and wait until all are served.

    For five seconds afterwards the API server holds each create of a new kind for two.
    """
    missing = set(collections) - _discovered(api, collections)
    for path in sorted(missing):
        if not _answers(api, f"{CRDS}/{_crd_name(path)}"):
            api.request("POST", CRDS, _definition(path), "application/yaml")
    wait_until(lambda: all(is_served(api, path) for path in missing), "the kinds to be served")


def remove_crds(api: Api, collections: Sequence[str] = COLLECTIONS) -> None:
    """Delete the kinds with their objects, and wait until they are gone."""
    crds = [f"{CRDS}/{_crd_name(path)}" for path in collections]
    for crd in crds:
        if _answers(api, crd):
            api.delete(crd)

    def are_gone() -> bool:
        answering = any(_answers(api, path) for path in (*crds, *collections))
        return not answering and not _discovered(api, collections)

    wait_until(are_gone, "the kinds to be gone")


def is_served(api: Api, collection: str) -> bool:
    return collection in _discovered(api, [collection]) and _answers(api, collection)


def _crd_name(collection: str) -> str:
    group, _, plural = collection.split("/")[-3:]
    return f"{plural}.{group}"


def _definition(collection: str) -> bytes:
    if collection == COSCHEDULING_GROUPS:
        return json.dumps(coscheduling_crd()).encode()
    singular = re.sub("ie$", "y", collection.rpartition("/")[2].removesuffix("s"))
    return (CRD_FOLDER / f"{singular}.yaml").read_bytes()


def find(api: Api, path: str) -> Json | None:
    try:
        return api.get(path)
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return None


def _answers(api: Api, path: str) -> bool:
    return find(api, path) is not None


def _discovered(api: Api, collections: Sequence[str]) -> set[str]:
    """Those of the collections that the API server lists."""
    listed = {
        f"{version}/{resource['name']}"
        for version in {path.rpartition("/")[0] for path in collections}
        for resource in (find(api, version) or {}).get("resources", [])
    }
    return listed.intersection(collections)
