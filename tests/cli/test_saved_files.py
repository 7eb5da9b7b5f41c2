"""Each reader of YAML gives the same result for a file however it was saved."""

import functools

import pytest

from testbed import REPOSITORY
from testbed.manifests import gpu, pod, shared_node
from tests.saved_files import SAVINGS

from .running import allot, as_text

EXAMPLES = REPOSITORY / "examples"
CLUSTER = as_text(shared_node("n"), pod("p", gpu(percent=50)))
POLICY_FLAGS = ["operator", "--dry-run", "-f", EXAMPLES / "operator" / "nodes.yaml", "-f"]


def joined(folder):
    return "---\n".join(file.read_text() for file in sorted((EXAMPLES / folder).iterdir()))


# The arguments that the file follows, its text, and a sign that it was heeded.
READERS = {
    "cluster": (["simulate", "-ojson"], joined("cluster"), '"placed"'),
    "queues": (["simulate", "-ojson"], joined("teams"), '"placed"'),
    "job": (
        ["simulate", "-ojson", EXAMPLES / "cluster" / "1-nodes.yaml"],
        (EXAMPLES / "jobs" / "pytorch.yaml").read_text(),
        "-worker-0",
    ),
    "device-config": (
        ["simulate", "-ojson", "-", "--device-config-file"],
        "nvidia:\n  defaultCores: 37\n  overwriteEnv: false\n",
        "37",
    ),
    "scheduler-conf": (
        ["simulate", "-", "--scheduler-conf"],
        "actions: allocate\ntiers:\n- plugins:\n  - {name: gang}\n  - {name: tdm}\n",
        "tdm",
    ),
    "policy": (POLICY_FLAGS, (EXAMPLES / "operator" / "policy.yaml").read_text(), "DaemonSet"),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("saved") / "file.yaml"

    @functools.cache
    def result(reader, content):
        file.write_bytes(content)
        return "".join(allot(*READERS[reader][0], file, stdin=CLUSTER))

    return result


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("reader", READERS)
def test_a_saved_file_reads_as_the_clean_one(read, reader, saving):
    _, text, sign = READERS[reader]
    clean = read(reader, text.encode())
    assert sign in clean
    assert read(reader, SAVINGS[saving](text)) == clean


@pytest.mark.parametrize(
    ("driver", "complaint"),
    [
        ("{version: 580}", "spec.driver.version is not text; put it in quotes"),
        ("{repoConfig: {configMapName: 2024}}", "the name of the ConfigMap for /etc/"),
    ],
)
def test_a_number_where_a_policy_needs_text_is_named(driver, complaint):
    policy = f"kind: ClusterPolicy\nmetadata: {{name: p}}\nspec: {{driver: {driver}}}"
    assert complaint in allot(*POLICY_FLAGS, "-", stdin=policy, status=1)[1]
