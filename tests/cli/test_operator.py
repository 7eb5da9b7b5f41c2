"""What `allot operator --dry-run` makes of a policy."""

import json

import pytest
import yaml

from testbed import REPOSITORY
from testbed.manifests import node
from testbed.nvidia import GPU_LABEL, cluster_policy, gpu_node, nvidia_driver

from .running import allot, as_text

DRIVER = "nvidia-driver-daemonset-ubuntu24.04"
TOOLKIT = "nvidia-container-toolkit-daemonset"
PLUGIN = "nvidia-device-plugin-daemonset"
NVIDIAS_PLUGIN = {"devicePlugin": {"image": "k8s-device-plugin"}}
DIGEST = "sha256:" + "a" * 64


class Plan:
    def __init__(self, *others, nodes=None, env=None, status=0, **spec):
        given = as_text(cluster_policy(**spec), *(nodes or [gpu_node("n")]), *others)
        flags = ("--dry-run", "--namespace=gpus", "--image=own", "-f", "-")
        self.text, self.errors = allot("operator", *flags, stdin=given, env=env, status=status)
        self.objects = list(yaml.load_all(self.text, yaml.CSafeLoader))
        self.pods = {
            each["metadata"]["name"]: each["spec"]["template"]["spec"]
            for each in self.objects
            if each["kind"] == "DaemonSet"
        }

    def main(self, name):
        return self.pods[name]["containers"][0]

    def env(self, name):
        return {each["name"]: each.get("value") for each in self.main(name)["env"]}

    def host_paths(self, name):
        volumes = {
            each["name"]: each.get("hostPath", {}).get("path")
            for each in self.pods[name]["volumes"]
        }
        return {
            each["mountPath"]: volumes[each["name"]] for each in self.main(name)["volumeMounts"]
        }

    def ignored(self):
        _, found, rest = self.text.partition("# not acted on: ")
        return rest.partition(" of ")[0].split(", ") if found else []


def test_the_example_gives_each_system_a_driver_and_uses_the_agent():
    files = [
        flag
        for each in sorted((REPOSITORY / "examples" / "operator").iterdir())
        for flag in ("-f", each)
    ]
    output, _ = allot("operator", "--dry-run", *files)

    names = {
        each["metadata"]["name"]
        for each in yaml.safe_load_all(output)
        if each["kind"] == "DaemonSet"
    }
    assert names == {
        DRIVER,
        "nvidia-driver-daemonset-rocky9.5",
        TOOLKIT,
        "nvidia-operator-validator",
        "allot-agent",
        "nvidia-dcgm-exporter",
        "nvidia-mig-manager",
    }
    assert "# patch: Node gpu-1" in output
    assert "not acted on" not in output


def test_naming_the_plugins_image_brings_nvidias_with_its_companions():
    own, theirs = Plan(), Plan(**NVIDIAS_PLUGIN)

    companions = {PLUGIN, "gpu-feature-discovery", "nvidia-device-plugin-mps-control-daemon"}
    assert set(theirs.pods) - set(own.pods) == companions
    assert set(own.pods) - set(theirs.pods) == {"allot-agent"}
    assert own.main("allot-agent")["image"] == "own"
    assert "CDI_ENABLED" not in own.env(TOOLKIT)
    assert theirs.env(TOOLKIT)["CDI_ENABLED"] == "true"
    assert theirs.env(PLUGIN)["DEVICE_LIST_STRATEGY"] == "cdi-annotations,cdi-cri"


@pytest.mark.parametrize(
    ("driver", "env", "image"),
    [
        (
            {"repository": "r.example:5000/x", "image": "d", "version": "1"},
            {},
            "r.example:5000/x/d:1-ubuntu24.04",
        ),
        ({"repository": "r", "image": "d", "version": DIGEST}, {}, f"r/d@{DIGEST}"),
        ({"image": "r.example:5000/d", "version": "1"}, {}, "r.example:5000/d:1-ubuntu24.04"),
        ({"image": f"r/d@{DIGEST}"}, {}, f"r/d@{DIGEST}"),
        ({"repository": "", "version": ""}, {"DRIVER_IMAGE": "r/e:2"}, "r/e:2-ubuntu24.04"),
        ({"repository": "r", "version": "1"}, {"DRIVER_IMAGE": "r/e:2"}, "r/driver:1-ubuntu24.04"),
    ],
)
def test_image_names(driver, env, image):
    assert Plan(driver=driver, env=env).main(DRIVER)["image"] == image


def test_the_toolkit_is_told_where_the_runtimes_files_are_mounted():
    files = {"CONTAINERD_CONFIG": "/var/lib/k3s/c.toml", "CONTAINERD_SOCKET": "/run/k3s/c.sock"}
    files["RUNTIME_CONFIG_SOURCE"] = "command,file=/etc/c.toml"
    k3s = Plan(toolkit={"env": [{"name": name, "value": value} for name, value in files.items()]})
    crio = Plan(nodes=[gpu_node("n", runtime="cri-o://1.30")])
    nri = Plan(cdi={"nriPluginEnabled": True}, **NVIDIAS_PLUGIN)

    assert k3s.env(TOOLKIT)["CONTAINERD_CONFIG"] == "/runtime/config-dir/c.toml"
    assert k3s.env(TOOLKIT)["RUNTIME_SOCKET"] == "/runtime/sock-dir/c.sock"
    assert k3s.env(TOOLKIT)["RUNTIME_CONFIG_SOURCE"] == "command,file=/host/etc/c.toml"
    assert k3s.host_paths(TOOLKIT)["/runtime/config-dir/"] == "/var/lib/k3s"
    assert k3s.host_paths(TOOLKIT)["/runtime/sock-dir/"] == "/run/k3s"
    assert k3s.pods["allot-agent"]["runtimeClassName"] == "nvidia"
    assert (crio.env(TOOLKIT)["RUNTIME"], crio.env(TOOLKIT)["CRIO_CONFIG_MODE"]) == ("crio", "hook")
    assert "runtimeClassName" not in crio.pods["allot-agent"]
    assert nri.host_paths(TOOLKIT)["/runtime/nri-sock-dir/"] == "/var/run/nri"
    assert "RuntimeClass" not in {each["kind"] for each in nri.objects}


def test_sidecars_join_the_driver_and_change_its_digest():
    on = {"enabled": True}
    plain, full = Plan(), Plan(driver={"rdma": on}, gds=on, gdrcopy=on)
    patient = Plan(driver={"startupProbe": {"failureThreshold": 500}})

    assert [each["name"] for each in full.pods[DRIVER]["containers"][1:]] == [
        "nvidia-peermem-ctr",
        "nvidia-fs-ctr",
        "nvidia-gdrcopy-ctr",
    ]
    digests = [each.env(DRIVER)["DRIVER_CONFIG_DIGEST"] for each in (plain, patient, full)]
    assert digests[0] == digests[1] != digests[2]
    assert (
        patient.main(DRIVER)["startupProbe"].items()
        >= {"failureThreshold": 500, "periodSeconds": 10}.items()
    )


def test_users_text_stays_text():
    hostile = '${driver.version}\n- {when: "x"} \x1b[2J'
    plan = Plan(
        daemonsets={"labels": {"app": "other"}, "annotations": {"when": "no", "value": hostile}},
        toolkit={
            "env": [{"name": "A", "value": "first"}, {"name": "A", "value": hostile}],
            "args": [hostile],
        },
        **{"odd\nkind: Secret": 1},
    )

    [toolkit] = [each["spec"] for each in plan.objects if each["metadata"]["name"] == TOOLKIT]
    assert toolkit["template"]["metadata"]["annotations"] == {"when": "no", "value": hostile}
    assert toolkit["template"]["metadata"]["labels"]["app"] == TOOLKIT
    assert [each["value"] for each in plan.main(TOOLKIT)["env"] if each["name"] == "A"] == [hostile]
    assert plan.main(TOOLKIT)["args"] == [hostile]
    assert "\x1b" not in plan.text
    assert "Secret" not in {each["kind"] for each in plan.objects}


@pytest.mark.parametrize(
    ("spec", "ignored"),
    [
        ({"future": {"flag": False}}, ["spec.future.flag"]),
        ({"operator": {"use_ocp_driver_toolkit": True}}, ["spec.operator.use_ocp_driver_toolkit"]),
        ({"kataManager": {"enabled": True}}, ["spec.kataManager.enabled"]),
        (
            {"driver": {"upgradePolicy": {"drain": {"enabled": True}}}},
            ["spec.driver.upgradePolicy.drain.enabled"],
        ),
        ({"gfd": {"version": "v1"}}, ["spec.gfd.version"]),
        ({"cdi": {"enabled": True}}, ["spec.cdi.enabled"]),
        ({"cdi": {"enabled": True}, **NVIDIAS_PLUGIN}, []),
        ({"cdi": {"enabled": False}}, []),
        ({"dcgm": {"enabled": False, "version": "1", "hostPort": 5}}, []),
        ({"vfioManager": {"enabled": True, "version": "1"}, "validator": {"args": []}}, []),
    ],
)
def test_fields_that_have_no_effect_are_named(spec, ignored):
    assert Plan(**spec).ignored() == ignored


def test_a_drivers_fields_are_read_whether_or_not_it_has_nodes():
    own = nvidia_driver(
        "own", version="1", nodeSelector={"no": "node"}, secretEnv="s", repoConfig={"name": ""}
    )
    assert Plan(own, driver={"useNvidiaDriverCRD": True}).ignored() == []


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (
            {"driver": {"usePrecompiled": True}, "gds": {"enabled": True}},
            "spec.gds.enabled cannot go",
        ),
        (
            {"driver": {"kernelModuleConfig": {"name": "absent"}}},
            'no ConfigMap "absent" in namespace gpus',
        ),
        (
            {"toolkit": {"env": [{"name": "CONTAINERD_SOCKET", "value": "c.sock"}]}},
            '"c.sock" is not the full path',
        ),
        (
            {"sandboxWorkloads": {"enabled": True}, "vgpuManager": {"enabled": True}},
            "spec.vgpuManager: its image",
        ),
        (
            {"driver": {"upgradePolicy": {"maxParallelUpgrades": -1}}},
            "upgradePolicy.maxParallelUpgrades",
        ),
        ({"driver": {"repoConfig": {"name": 5}}}, "for /etc/apt/sources.list.d is not text"),
    ],
)
def test_a_fault_is_named_and_the_other_operands_are_printed(spec, words):
    plan = Plan(**spec, status=1)

    assert "ClusterPolicy cluster-policy" in plan.errors
    assert words in plan.errors
    assert "nvidia-operator-validator" in plan.pods


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (("--namespace", "Bad/name"), 2, '--namespace: "Bad/name"'),
        (("-f", "policy.yaml"), 2, "needs --dry-run"),
        (("--dry-run", "-f", "absent.yaml"), 1, "absent.yaml"),
        (("--dry-run", "-f", "-"), 1, "there is no ClusterPolicy"),
    ],
)
def test_usage(arguments, status, words):
    assert words in allot("operator", *arguments, stdin=json.dumps(gpu_node("n")), status=status)[1]


def test_a_new_namespace_is_made_with_its_labels():
    [line] = [each for each in Plan(psa={"enabled": True}).text.splitlines() if "# create" in each]
    assert '"pod-security.kubernetes.io/enforce":"privileged"' in line


def test_labels_set_by_hand_do_not_keep_the_detector_from_other_nodes():
    by_hand = node("by-hand", labels={GPU_LABEL: "true"})
    assert "allot-detector" in Plan(nodes=[by_hand, node("bare")]).pods
    assert "allot-detector" not in Plan(nodes=[gpu_node("discovered"), node("bare")]).pods


def test_a_switch_in_quotes_means_what_it_says():
    assert Plan(toolkit={"enabled": "false"}).text == Plan(toolkit={"enabled": False}).text
