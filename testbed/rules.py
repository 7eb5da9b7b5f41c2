"""Builders for a pod's placement rules."""

from collections.abc import Mapping

from testbed import Json
from testbed.manifests import HOSTNAME_LABEL, container

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def requirement(key: str, operator: str, *values: str) -> Json:
    return {"key": key, "operator": operator, "values": list(values)}


def node_term(key: str, operator: str, *values: str) -> Json:
    return {"matchExpressions": [requirement(key, operator, *values)]}


def node_name_term(name: str, operator: str = "In") -> Json:
    return {"matchFields": [requirement("metadata.name", operator, name)]}


def node_affinity(*terms: Json) -> Json:
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def pod_term(labels: Mapping[str, str], key: str = HOSTNAME_LABEL, **fields: object) -> Json:
    return {"labelSelector": {"matchLabels": dict(labels)}, "topologyKey": key, **fields}


def pod_affinity(*terms: Json) -> Json:
    return {"podAffinity": {REQUIRED: list(terms)}}


def pod_anti_affinity(*terms: Json) -> Json:
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def spread(labels: Mapping[str, str], key: str, max_skew: int = 1) -> Json:
    return pod_term(labels, key, maxSkew=max_skew, whenUnsatisfiable="DoNotSchedule")


def listener(port: int, **fields: object) -> Json:
    """A container that takes a host port. Other keywords go in its port."""
    ports = [{"containerPort": port, "hostPort": port, **fields}]
    return container(f"port-{port}", {}) | {"ports": ports}
