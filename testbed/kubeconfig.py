"""Writes kubeconfig files."""

import json
from pathlib import Path

from testbed import LOOPBACK, Json

NAME = "testbed"


def cluster_entry(port: int, authority: Path) -> Json:
    return {"server": f"https://{LOOPBACK}:{port}", "certificate-authority": str(authority)}


def document(cluster: Json, user: Json, **context: str) -> Json:
    """A kubeconfig with one context, which is the current one."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": NAME,
        "clusters": [{"name": NAME, "cluster": cluster}],
        "users": [{"name": NAME, "user": user}],
        "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME, **context}}],
    }


def write(file: Path, cluster: Json, user: Json, **context: str) -> Path:
    file.write_text(json.dumps(document(cluster, user, **context), indent=2))
    return file
