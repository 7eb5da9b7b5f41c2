"""What the chart renders. tests/node/test_chart.py installs it."""

import json
import subprocess

import pytest
import yaml

from testbed import REPOSITORY, plain_manifests, programs
from testbed.commands import allot

from .charts import helm_template, objects_in, preset, render
from .manual import CHART, blocks_under, path_with, run

PRESETS = sorted(each.stem for each in (CHART / "presets").glob("*.yaml"))
MONITORING = (
    "--set=monitoring.serviceMonitors=true,monitoring.alerts=true,monitoring.dashboard=true"
)
OPERATOR = "--set=operator.enabled=true,operator.clusterPolicy.create=true"


def pods_in(objects):
    """By role."""
    return {
        name.removeprefix("allot-"): each["spec"]["template"]
        for (kind, name, *_), each in objects.items()
        if kind in ("Deployment", "DaemonSet")
    }


def container_of(objects, role):
    (container,) = pods_in(objects)[role]["spec"]["containers"]
    return container


def values_of(objects, role, flag):
    given = (each.partition("=") for each in container_of(objects, role)["args"])
    return [value for name, _, value in given if name == flag]


def test_helm_finds_nothing_to_object_to():
    command = [programs.helm(), "lint", "--strict", "--quiet", CHART, OPERATOR, MONITORING]
    subprocess.run(command, check=True)


def test_the_chart_has_the_programs_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert allot("--version")[0].split() == ["allot", chart["appVersion"]]


@pytest.mark.parametrize("file", plain_manifests.FILES)
def test_the_plain_manifests_are_the_charts(file):
    shipped = (plain_manifests.DEPLOY / file).read_text()
    assert shipped == plain_manifests.text_of(file), "edit the chart, and run `make manifests`"


@pytest.mark.parametrize(
    "options", [(), *((preset(each),) for each in PRESETS)], ids=["", *PRESETS]
)
def test_every_role_takes_the_flags_that_it_is_given(options):
    texts = "--set=deviceConfig=x,scheduler.conf=x,agent.nodeConfig=x"
    pods = pods_in(render(texts, *options))
    assert len(pods) == 3
    for role, pod in pods.items():
        (container,) = pod["spec"]["containers"]
        assert container["command"] == ["allot", role]
        assert f"Usage: allot {role}" in allot(role, *container["args"], "--help")[0]


def test_all_but_the_agent_are_two_unprivileged_replicas_with_a_lease():
    objects = render(OPERATOR)

    assert set(pods_in(objects)) == {"scheduler", "controller", "operator"}
    for role, pod in pods_in(objects).items():
        container = container_of(objects, role)
        assert objects["Deployment", f"allot-{role}"]["spec"]["replicas"] == 2
        assert "--leader-elect=true" in container["args"]
        assert container["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert {"readinessProbe", "livenessProbe"} <= set(container)
        assert pod["spec"]["serviceAccountName"] == f"allot-{role}"
        assert ("ServiceAccount", f"allot-{role}") in objects


def test_the_operator_makes_the_agents_and_its_policy_outlives_the_release():
    objects = render(OPERATOR, "--set=image.tag=next,image.pullSecrets={key}", namespace="gpus")

    assert [key[0] for key in objects if key[1] == "allot-agent"] == ["Service"]
    assert values_of(objects, "operator", "--namespace") == ["gpus"]
    assert values_of(objects, "operator", "--image") == ["localhost/allot:next"]
    policy = objects["ClusterPolicy", "cluster-policy"]
    assert policy["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert policy["spec"] == {"devicePlugin": {"imagePullSecrets": ["key"]}}


def test_the_operators_agents_are_scraped_and_have_the_charts_rights():
    examples = (REPOSITORY / "examples" / "operator").glob("*.yaml")
    operands = objects_in(allot("operator", "--dry-run", *(f"-f{each}" for each in examples))[0])
    (port,) = container_of(operands, "agent")["ports"]
    service = render(OPERATOR)["Service", "allot-agent"]["spec"]

    assert service["selector"].items() <= pods_in(operands)["agent"]["metadata"]["labels"].items()
    assert service["ports"][0]["targetPort"] == port["name"]
    role = ("ClusterRole", "allot-agent")
    assert operands[role]["rules"] == render()[role]["rules"]


def test_presets_add_up_as_the_manual_shows(tmp_path):
    (block,) = blocks_under("Taking over")
    rendering = block.replace("helm install", "helm template")

    objects = objects_in(run(rendering, tmp_path, PATH=path_with(programs.helm())))

    names = ["volcano", "allot", "hami-scheduler"]
    assert values_of(objects, "scheduler", "--scheduler-name") == names
    assert values_of(objects, "controller", "--scheduler-name") == ["volcano"]
    assert values_of(objects, "scheduler", "--gpu-scheduler-policy") == ["spread"]
    conf = (REPOSITORY / "examples" / "volcano-scheduler.conf").read_text()
    assert objects["ConfigMap", "allot"]["data"]["scheduler.conf"] == conf
    policy = json.dumps(objects["ValidatingAdmissionPolicy", "allot-grants"])
    assert "serviceaccount:hami:hami-device-plugin" in policy
    assert "serviceaccount:kube-system:volcano-device-plugin" in policy


def test_values_stay_text_and_override_the_charts_own(tmp_path):
    awkward = 'a: "b"\n- {{ c }} # \x1b'
    flags = {"default-queue": awkward, "leader-elect": False, "watch-timeout": 1000000, "v": None}
    scheduler = {"flags": flags | {"topology-label": ["x", "y"]}, "podAnnotations": {"k": awkward}}
    (tmp_path / "values").write_text(json.dumps({"scheduler": scheduler, "deviceConfig": awkward}))

    objects = render(f"--values={tmp_path / 'values'}", namespace="123")

    expected = {"default-queue": [awkward], "leader-elect": ["false"], "v": []}
    expected |= {"watch-timeout": ["1000000"], "topology-label": ["x", "y"]}
    assert {name: values_of(objects, "scheduler", f"--{name}") for name in expected} == expected
    assert pods_in(objects)["scheduler"]["metadata"]["annotations"]["k"] == awkward
    assert objects["ConfigMap", "allot"]["data"]["device-config.yaml"] == awkward
    namespaces = {each["metadata"].get("namespace") for each in objects.values()}
    assert namespaces == {"123", "kube-system", None}
    assert "allot-system" not in json.dumps(list(objects.values()))


def test_a_release_in_kube_system_keeps_both_of_the_schedulers_roles():
    roles = [each for key, each in render(namespace="kube-system").items() if key[0] == "Role"]
    resources = sorted(each["rules"][0]["resources"][0] for each in roles)
    assert resources == ["configmaps", "leases", "leases"]


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("scheduler.replica=3", "replica"),
        ("logLevel=loud", "logLevel"),
        ("agent.hostPaths.state=state", "state"),
        ("admissionPolicy.plugins.hami=hami-device-plugin", "hami"),
    ],
)
def test_the_schema_names_a_bad_value(value, named):
    result = helm_template(f"--set={value}")
    assert result.returncode != 0
    assert "schema" in result.stderr
    assert named in result.stderr


@pytest.mark.parametrize(
    ("minor", "flow_version", "is_recent"),
    [
        ("1.25", "v1beta2", False),
        ("1.28", "v1beta3", False),
        ("1.29", "v1", False),
        ("1.30", "v1", True),
    ],
)
def test_what_an_older_cluster_lacks_is_left_out(minor, flow_version, is_recent):
    objects = render(minor=minor)

    assert objects["FlowSchema", "allot-scheduler"]["apiVersion"].endswith(f"/{flow_version}")
    assert (("ValidatingAdmissionPolicy", "allot-grants") in objects) == is_recent
    assert ("lifecycle" in container_of(objects, "scheduler")) == is_recent


def test_monitoring_reaches_each_roles_port_and_wraps_the_shipped_files():
    objects = render(MONITORING)

    for role, pod in pods_in(objects).items():
        service, monitor = (
            objects[kind, f"allot-{role}"] for kind in ("Service", "ServiceMonitor")
        )
        (port,) = service["spec"]["ports"]
        assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
        assert monitor["spec"]["endpoints"][0]["port"] == port["name"]
        assert service["spec"]["selector"] == pod["metadata"]["labels"]
        served = {"name": port["targetPort"], "containerPort": port["port"]}
        assert served in container_of(objects, role)["ports"]
        assert values_of(objects, role, "--listen") == [f":{port['port']}"]
    alerts, board = (
        (CHART / "files" / each).read_text() for each in ("alerts.yaml", "grafana.json")
    )
    assert objects["PrometheusRule", "allot"]["spec"] == yaml.safe_load(alerts)
    assert objects["ConfigMap", "allot-dashboard"]["data"] == {"allot.json": board}
