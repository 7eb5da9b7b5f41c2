"""Running allot, and reading what `allot simulate` answers."""

import json

from testbed.commands import allot

__all__ = ["allot", "as_text", "nodes_of", "pods_by_name", "simulate"]


def as_text(*manifests):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})


def pods_by_name(output):
    return {each["name"]: each for each in json.loads(output)["pods"]}


def simulate(*manifests, flags=()):
    output, _ = allot("simulate", "-o", "json", *flags, "-", stdin=as_text(*manifests))
    return pods_by_name(output)


def simulate_malformed(*manifests):
    """Returns the pods and the complaints."""
    output, errors = allot("simulate", "-o", "json", "-", stdin=as_text(*manifests), status=1)
    return pods_by_name(output), errors


def nodes_of(pods):
    return {name: each["node"] for name, each in pods.items()}
