"""What `allot job` and its kin say before they reach a cluster."""

import re
import shlex

import pytest

from testbed import REPOSITORY

from .running import allot

FLOW_VERBS = ("create", "list", "get", "describe", "delete")
VERBS = {
    "job": ("run", "list", "view", "suspend", "resume", "delete"),
    "queue": ("create", "get", "list", "operate", "delete"),
    "pod": ("list",),
    "jobflow": FLOW_VERBS,
    "jobtemplate": FLOW_VERBS,
}
NO_CLUSTER = "no cluster is configured"


@pytest.fixture
def run(tmp_path):
    """With an empty home, so that no command can find a cluster."""
    return lambda *arguments, **options: allot(*arguments, env={"HOME": str(tmp_path)}, **options)


@pytest.mark.parametrize("noun", VERBS)
def test_every_verb_is_listed_with_examples_and_documented_flags(run, noun):
    manual = (REPOSITORY / "docs" / "commands.md").read_text()
    overview, _ = run(noun, "--help")
    assert f"Examples:\n  allot {noun} " in overview
    for verb in VERBS[noun]:
        text, _ = run(noun, verb, "--help")
        assert f"\n  {verb} " in overview
        assert f"Examples:\n  allot {noun} {verb}" in text
        flags = set(re.findall(r"--[a-z-]+", text)) - {"--help"}
        assert [flag for flag in flags if f"`{flag}`" not in manual] == []


def test_as_vcctl_it_has_a_version_and_only_the_clients_commands(run):
    assert re.search(r"^Version: allot \d", run("version", called="vcctl")[0], re.MULTILINE)
    assert "run|list|view" in run("--help", called="vcctl")[0]
    assert '"scheduler"' in run("scheduler", called="vcctl", status=2)[1]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("job", "Usage: allot job COMMAND"),
        ("job start", 'no command "start"'),
        ("job view", "name a Job"),
        ("job delete a b", '"b" is one argument too many'),
        ("job delete -N a b", '"b" is one argument too many'),
        ("job delete a -n ''", "--namespace needs a value"),
        ("job delete a -A", 'no flag "-A"'),
        ("job list a", '"a" is one argument too many'),
        ("job run", "name a Job, or a file"),
        ("job run a -r many", '--replicas: "many"'),
        ("job run a -m 3 -r 2", "--min: 3 is more than --replicas, 2"),
        ("job run a -R cpu", '--requests: "cpu"'),
        ("job run a -L cpu=1,memory=1GB", '--limits: "memory=1GB"'),
        ("job run a -L cpu=-1", '--limits: "cpu=-1"'),
        ("job run a -R cpu=2 -L cpu=1", "cpu=2 is above its limit of 1"),
        ('job run a -c "echo \'hi"', "ends inside a quote"),
        ("job run a -c 'echo \\'", "ends inside a quote or an escape"),
        ("queue create", "name a Queue"),
        ("queue create a -w 0", '--weight: "0" is not a number from 1'),
        ("queue create a -S Shut", '--state: "Shut"'),
        ("queue operate a -a drain", '--action: "drain"'),
        ("queue operate a -a update", "--weight and --action update"),
        ("queue operate a -a close -w 2", "--weight and --action update"),
        ("jobflow create", "name a file"),
        ("jobflow delete", "name either a JobFlow"),
        ("jobtemplate delete a -f b", "name either a JobTemplate"),
        ("jobflow describe -o xml", '--format: "xml"'),
    ],
)
def test_wrong_usage_exits_2(run, line, complaint):
    output, errors = run(*shlex.split(line), status=2)
    assert complaint in errors
    assert output == ""


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"# nothing\n", "standard input holds no Job"),
        (b"hello\n", 'object 1: it reads as "hello", not as the fields of a Job'),
        (b"metadata: {name: a}\n---\nkind: Pod\n", 'object 2: kind is "Pod", not "Job"'),
        (b"apiVersion: batch/v1\nkind: Job\n", 'apiVersion is "batch/v1"'),
        (b"spec: {}\n", "metadata.name is missing"),
        (b"metadata: {name: 010}\n", "metadata.name reads as 8, not as text"),
        (b"metadata: {name: a, namespace: other}\n", 'metadata.namespace is "other", not "ml"'),
        (b"metadata:\n\tname: a\n", "line 2"),
        (b'{"metadata": {"name": "a"}, "x": ["\xe9"]}', 'x[0]: "\\xe9" is not UTF-8'),
        (b'{"metadata": {"name": "a"}, "x": 1e999}', 'x: "1e999" is too large'),
        (b"metadata: {name: a, namespace: ml}\n", NO_CLUSTER),
    ],
)
def test_a_file_is_checked_before_a_cluster_is_sought(run, text, complaint):
    output, errors = run("job", "run", "-n", "ml", "-f", "-", stdin=text, status=1)
    assert complaint.lower() in errors.lower()
    assert output == ""


def test_flags_that_a_file_overrides_are_warned_of(run):
    _, errors = run("job", "run", "a", "-r2", "-f", "-", stdin="metadata: {name: b}", status=1)
    assert "no effect: --replicas, the name\n" in errors
