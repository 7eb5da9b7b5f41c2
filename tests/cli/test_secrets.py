"""A kubeconfig with a slip in it is explained without showing the secret that it holds."""

import pytest

from .running import allot

SECRET = "hush7Qz9"
CLOSED_PORT = "https://127.0.0.1:1"
KUBECONFIG = """current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: "{server}"}}}}]
users:
  - name: u
    user:
      {user}
"""


@pytest.mark.parametrize(
    ("user", "server", "named"),
    [
        (f"token:{SECRET}", CLOSED_PORT, "users[0].user: is not a mapping"),
        (f"token: [{SECRET}]", CLOSED_PORT, "users[0].user.token"),
        (f"exec: login --password {SECRET}", CLOSED_PORT, "users[0].user.exec"),
        (f"exec: {{command: a, apiVersion: b, env: KEY={SECRET}}}", CLOSED_PORT, "exec.env"),
        (f"tokenFile: eyJ{SECRET}.e30.c2ln", CLOSED_PORT, "tokenFile: holds a file's content"),
        (f"client-key: LS0tLS1CRUdJ{SECRET}", CLOSED_PORT, "client-key: holds a file's content"),
        (f"client-key: '-----BEGIN {SECRET}'", CLOSED_PORT, "client-key: holds a file's content"),
        (f"client-key-data: {SECRET}", CLOSED_PORT, "client-key-data: is not PEM"),
        ("token: t", f"ftp://me:{SECRET}@127.0.0.1:1", '127.0.0.1:1" is not an https URL'),
    ],
)
def test_the_field_is_named_and_its_value_is_not(tmp_path, user, server, named):
    file = tmp_path / "kubeconfig"
    file.write_text(KUBECONFIG.format(user=user, server=server))

    output, errors = allot("scheduler", "--kubeconfig", file, "--log-level=debug", status=1)

    assert named in errors
    assert SECRET not in output + errors
