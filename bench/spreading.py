"""Checks that each group of replicas has at most one on a node, and is even across zones."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from testbed import Json
from testbed.manifests import ZONE_LABEL

GROUP_LABEL = "group"
MAX_SKEW = 1


def broken_rules(nodes: Sequence[Json], pods: Sequence[Json]) -> list[str]:
    zones = {node["metadata"]["name"]: node["metadata"]["labels"][ZONE_LABEL] for node in nodes}
    hosts_by_group = defaultdict(list)
    for pod in pods:
        hosts_by_group[pod["metadata"]["labels"][GROUP_LABEL]].append(pod["spec"]["nodeName"])
    return [
        f"{group} {finding}"
        for group, hosts in hosts_by_group.items()
        for finding in _findings(hosts, zones)
    ]


def _findings(hosts: Sequence[str], zones: Mapping[str, str]) -> Iterator[str]:
    for host, count in Counter(hosts).items():
        if count > 1:
            yield f"has {count} pods on {host}"
    by_zone = dict.fromkeys(zones.values(), 0) | Counter(zones[host] for host in hosts)
    if max(by_zone.values()) - min(by_zone.values()) > MAX_SKEW:
        yield f"is uneven across zones: {by_zone}"
