"""Running allot, and reading what `allot simulate` answers."""

import json
import subprocess

from testbed.allot import binary

PATIENCE_SECONDS = 120


def allot(*arguments, stdin=b"", status=0, env=None):
    """Returns its standard output and standard error."""
    result = subprocess.run(
        [binary(), *map(str, arguments)],
        input=stdin if isinstance(stdin, bytes) else stdin.encode(),
        capture_output=True,
        timeout=PATIENCE_SECONDS,
        check=False,
        env=env,
    )
    output, errors = result.stdout.decode(), result.stderr.decode()
    assert "Sanitizer" not in errors
    assert "runtime error" not in errors
    assert result.returncode == status, errors
    return output, errors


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
