"""Operands that depend on more than their own switch, as a dry run prints them."""

import pytest
import yaml

from .running import allot, as_text

ENABLED = {"enabled": True}
FEATURE = "feature.node.kubernetes.io/"


@pytest.fixture
def pods_for(tmp_path):
    """The spec of each DaemonSet's pods, by its name."""

    def dry_run(spec, system="ubuntu"):
        labels = {
            f"{FEATURE}pci-10de.present": "true",
            f"{FEATURE}system-os_release.ID": system,
            f"{FEATURE}system-os_release.VERSION_ID": "9",
        }
        policy = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "spec": spec}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "labels": labels}}
        file = tmp_path / "cluster.json"
        file.write_text(as_text(policy | {"metadata": {"name": "policy"}}, node))
        output, _ = allot("operator", "--dry-run", "--filename", file)
        return {
            each["metadata"]["name"]: each["spec"]["template"]["spec"]
            for each in yaml.load_all(output, yaml.CSafeLoader)
            if each["kind"] == "DaemonSet"
        }

    return dry_run


@pytest.mark.parametrize("mode", ["kubevirt", "kata"])
def test_cards_are_made_confidential_only_for_kata(pods_for, mode):
    blocks = dict.fromkeys(("ccManager", "sandboxDevicePlugin", "kataSandboxDevicePlugin"), ENABLED)
    pods = pods_for(blocks | {"sandboxWorkloads": ENABLED | {"mode": mode}})
    checks = [each["name"] for each in pods["nvidia-sandbox-validator"]["initContainers"]]
    is_kata = mode == "kata"
    assert ("nvidia-cc-manager" in pods) == is_kata
    assert ("cc-manager-validation" in checks) == is_kata
    assert ("nvidia-kata-sandbox-device-plugin-daemonset" in pods) == is_kata
    assert ("nvidia-sandbox-device-plugin-daemonset" in pods) != is_kata


@pytest.mark.parametrize(("detail", "value"), [("UID", "true"), ("LABELS", "false")])
def test_the_exporter_gets_a_token_only_if_it_reads_pods(pods_for, detail, value):
    variable = {"name": f"DCGM_EXPORTER_KUBERNETES_ENABLE_POD_{detail}", "value": value}
    exporter = pods_for({"dcgmExporter": {"env": [variable]}})["nvidia-dcgm-exporter"]
    assert exporter["automountServiceAccountToken"] == (value == "true")


@pytest.mark.parametrize(
    ("system", "path", "kind"),
    [
        ("rhel", "/etc/yum.repos.d/redhat.repo", "File"),
        ("sles", "/etc/SUSEConnect", "FileOrCreate"),
    ],
)
def test_a_missing_subscription_does_not_become_a_folder(pods_for, system, path, kind):
    volumes = pods_for({}, system)[f"nvidia-driver-daemonset-{system}9"]["volumes"]
    assert {"path": path, "type": kind} in [each["hostPath"] for each in volumes]
