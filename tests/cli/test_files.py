"""`allot simulate` reads files however they were saved, and says what is wrong with bad ones."""

import json

import pytest

from testbed import REPOSITORY
from testbed.manifests import gpu, node, pod, shared_node

from .running import allot, as_text, nodes_of, pods_by_name, simulate

EXAMPLE = REPOSITORY / "examples" / "cluster"
CLEAN = "---\n".join(file.read_text() for file in sorted(EXAMPLE.iterdir()))
NODE = "kind: Node\nmetadata: {name: n}\nstatus: {allocatable: {cpu: 1}}\n"
POD = "kind: Pod\nmetadata: {name: %s}\nspec: {containers: [{resources: {requests: {cpu: %s}}}]}\n"
ALIAS_BOMB = "a: &0 [x]\n" + "".join(f"k{i}: &{i + 1} [*{i}, *{i}]\n" for i in range(60))


def simulate_text(text, status=0):
    return allot("simulate", "-o", "json", "-", stdin=text, status=status)


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(CLEAN.encode("utf-8-sig"), id="bom"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode("utf-16"), id="powershell"),
        pytest.param(CLEAN.encode("utf-16-be"), id="utf-16-without-bom"),
        pytest.param(CLEAN.replace("---\n", "---\n\ufeff"), id="joined-files-with-boms"),
        pytest.param("---\n" + CLEAN.replace("---\n", "---\n# none\n---\n") + "---", id="empty"),
    ],
)
def test_ordinary_files_read_as_clean_ones(saved):
    assert simulate_text(saved) == allot("simulate", "-o", "json", EXAMPLE)


def test_json_reads_in_every_arrangement():
    objects = [shared_node("n"), pod("p", gpu(1000), annotations={"note": "😀"})]
    typed = {"kind": "PodList", "items": [{**objects[1], "kind": None}]}
    expected = simulate_text(as_text(*objects))
    assert nodes_of(pods_by_name(expected[0])) == {"p": "n"}
    for text in (
        "\n".join(map(json.dumps, objects)),
        "\n---\n".join(json.dumps(each, ensure_ascii=False) for each in objects),
        json.dumps(objects, indent="\t").encode("utf-8-sig"),
        json.dumps(objects[0]) + json.dumps(typed),
    ):
        assert simulate_text(text) == expected


def test_anchors_and_merge_keys_are_resolved():
    text = f"""{NODE}---
kind: Pod
metadata: {{name: p}}
spec:
  containers:
    - &first {{name: a, resources: {{requests: {{cpu: 0.1}}}}}}
    - {{<<: *first, name: b}}
    - {{resources: {{requests: {{cpu: 0.8}}}}, <<: [*first]}}
"""
    assert json.loads(simulate_text(text)[0])["nodes"][0]["free"]["cpu"] == 0


def test_a_folder_is_read_in_name_order_with_its_subfolders(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "node.YML").write_text(NODE)
    (tmp_path / "10.yaml").write_text(POD % ("second", 1))
    (tmp_path / "9.yaml").write_text(POD % ("first", 1))
    (tmp_path / "README.md").write_text("not: [a manifest")
    pods = pods_by_name(allot("simulate", "-ojson", tmp_path)[0])
    assert list(nodes_of(pods).items()) == [("first", "n"), ("second", None)]


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (POD % ("b", "lots"), 'Pod default/b: spec.containers[0].resources.requests.cpu: "lots"'),
        (POD % ("b", "-1"), 'requests.cpu: "-1" is negative'),
        ("kind: Pod\nmetadata: {name: b}\nspec: {containers: x}", '"x" is not a list'),
        ("kind: Pod\nmetadata: {name: b}", "Pod default/b: has no containers"),
        ("kind: Pod\nspec: {}", "a Pod lacks metadata.name"),
        (NODE.replace("n}", "m}").replace("1}", "4GB}"), 'Node m: status.allocatable.cpu: "4GB"'),
        ("kind: Deployment\nmetadata: {name: d}\nspec: {replicas: x}", 'spec.replicas: "x"'),
        ("kind: Job\nmetadata: {name: j}\nspec: {parallelism: 9999999999}", "more than 2000000"),
        ("just words", '"just words" has no kind'),
        ("a: [1\nb: 2", "line 2, column 2"),
        ("a:\n\tb: 2", "spaces, not tabs"),
        ("a:\xa0b\nc: 2", "the text has a no-break space"),
        ("kind: Pod\nkind: Node", "line 2: is a --- missing?"),
        ('{"kind": "Pod",\n "spec": {', "line 2, column 11"),
        ("a: *missing", 'no anchor is named "missing"'),
        pytest.param("a: " + "[" * 300, "deeper than 200", id="deep"),
        pytest.param(ALIAS_BOMB, "aliases expand to more than 64 MiB", id="alias-bomb"),
    ],
)
def test_a_bad_file_is_named_and_harms_no_other(tmp_path, bad, complaint):
    (tmp_path / "bad.yaml").write_text(bad)
    (tmp_path / "good.yaml").write_text(f"{NODE}---\n{POD % ('good', 1)}")
    output, errors = allot("simulate", "-o", "json", tmp_path, status=1)
    assert f"error: {tmp_path}/bad.yaml: " in errors
    assert complaint in errors
    assert pods_by_name(output)["good"]["node"] == "n"


def test_a_missing_file_fails_with_no_report(tmp_path):
    output, errors = allot("simulate", tmp_path / "absent.yaml", status=1)
    assert (output, errors) == ("", f"error: {tmp_path}/absent.yaml: No such file or directory\n")


def test_names_cannot_steer_the_terminal():
    output, errors = allot("simulate", "-", stdin=as_text(pod("\x1b[2J", gpu("1Gi"))))
    assert "\x1b" not in output + errors
    assert "\\x1b[2J" in output


def workload(kind, name, **spec):
    template = {key: pod("", {"cpu": 1})[key] for key in ("metadata", "spec")}
    return {"kind": kind, "metadata": {"name": name}, "spec": {"template": template, **spec}}


def test_workloads_make_the_pods_that_they_want_now():
    pods = simulate(
        node("n"),
        workload("Deployment", "web", replicas=2),
        workload("StatefulSet", "db"),
        workload("Deployment", "off", replicas=0),
        workload("Job", "batch", parallelism=5, completions=2),
        workload("Job", "paused", suspend=True),
    )
    assert nodes_of(pods) == dict.fromkeys(["web-0", "web-1", "db-0", "batch-0", "batch-1"], "n")


def test_a_dump_does_not_count_a_deployment_and_its_pods_twice():
    running = pod("web-5d8-x", {"cpu": 1}, nodeName="n")
    running["metadata"] |= {
        "labels": {"pod-template-hash": "5d8"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": "web-5d8"}],
    }
    replica_set = workload("ReplicaSet", "web-5d8", replicas=1)
    replica_set["metadata"]["ownerReferences"] = [{"kind": "Deployment", "name": "web"}]
    pods = simulate(node("n"), workload("Deployment", "web", replicas=2), replica_set, running)
    assert {name: each["state"] for name, each in pods.items()} == {
        "web-1": "placed",
        "web-5d8-x": "running",
    }


def test_kinds_that_are_not_simulated_are_named_once():
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}}
    _, errors = allot("simulate", "-", stdin=as_text(service, service))
    assert errors == "warning: objects of kind Service in v1 are not simulated\n"


def test_misspelt_limits_are_an_error():
    typo = pod("p")
    typo["spec"]["containers"][0]["resources"] = {"limit": {"nvidia.com/gpu": 9}}
    _, errors = allot("simulate", "-", stdin=as_text(node("n"), typo), status=1)
    assert "Pod default/p: spec.containers[0].resources.limit is neither" in errors


def test_empty_standard_input_is_warned_of():
    assert "standard input is empty" in allot("simulate", "-")[1]


def test_pod_on_a_node_that_is_not_given_is_warned_of():
    _, errors = allot("simulate", "-", stdin=as_text(pod("p", nodeName="lost")))
    assert "Node lost has pods, but is not in the input" in errors
