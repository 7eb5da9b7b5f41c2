"""What `allot agent` says of flags, variables and files that it cannot use."""

import json
import os

import pytest

from testbed import LOOPBACK
from testbed.processes import reserve_port
from tests.saved_files import SAVINGS

from .running import allot


@pytest.fixture
def complaint_of(tmp_path):
    """Nothing listens at the kubeconfig's address, as the agent never gets that far."""
    kubeconfig = tmp_path / "kubeconfig"
    cluster = {"server": f"http://{LOOPBACK}:{reserve_port()}"}
    config = {"current-context": "c", "clusters": [{"name": "c", "cluster": cluster}]}
    config["contexts"] = [{"name": "c", "context": {"cluster": "c"}}]
    kubeconfig.write_text(json.dumps(config))
    folders = ("state-dir", "device-plugin-dir", "pod-resources-socket", "nvidia-driver-root")
    own = [f"--kubeconfig={kubeconfig}", *(f"--{flag}={tmp_path / flag}" for flag in folders)]

    def run(*flags, status, **env):
        return allot("agent", *own, *flags, status=status, env={"NODE_NAME": "n"} | env)[1]

    return run


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--device-split-count=many"], '--device-split-count: "many"'),
        (["--device-memory-scaling=1,5"], '--device-memory-scaling: "1,5"'),
        (["--mig-strategy=both"], '--mig-strategy: "both" is none of none, single, mixed'),
        (["--memory-unit=GB"], '--memory-unit: "GB"'),
        (["--resource=amd.com/gpu"], "not one that the agent serves"),
        (["--resource=aliyun.com/gpu-mem", "--resource=nvidia.com/gpu"], "cannot share cards"),
        (["--resource=aliyun.com/gpu-mem", "--standalone"], "needs allot's scheduler"),
        (["--default-config=a"], "--default-config needs --config-dir"),
        (["--config-file=-"], "not a regular file"),
    ],
)
def test_wrong_flags_exit_2(complaint_of, flags, complaint):
    assert complaint in complaint_of(*flags, status=2)


def test_a_wrong_variable_is_named_unless_a_flag_overrides_it(complaint_of):
    assert "NODE_NAME" in complaint_of(status=2, NODE_NAME="")
    assert 'MIG_STRATEGY: "x"' in complaint_of(status=2, MIG_STRATEGY="x")
    assert '--mig-strategy: "y"' in complaint_of("--mig-strategy=y", status=2, MIG_STRATEGY="x")


def test_a_pipe_is_refused_as_it_cannot_be_reloaded(complaint_of, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in complaint_of(f"--node-config-file={tmp_path}/pipe", status=2)


@pytest.mark.parametrize("flag", ["--config-file", "--node-config-file", "--config-dir"])
def test_a_missing_source_is_named(complaint_of, tmp_path, flag):
    assert f"{tmp_path}/absent" in complaint_of(f"{flag}={tmp_path}/absent", status=1)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("nvidia: {deviceSplitCount: -1}", "nvidia.deviceSplitCount: "),
        ("nvidia: {deviceCoreScaling: 101}", "is more than 100"),
        ("nvidia: {migProfileAllowlist: [{models: [A100]}]}", "needs both models and profiles"),
        ("nodeconfig: [{name: n, operatingmode: mps}]", 'nodeconfig[0].operatingmode: "mps"'),
        ("nodeconfig: [{name: n, filterdevices: {index: [a]}}]", "not the index of a card"),
        ("sharing: {mps: {resources: [{name: gpu, replicas: 2}]}}", "only timeSlicing"),
        ("sharing: {timeSlicing: {resources: [{name: gpu}]}}", "needs both name and replicas"),
        ("replicas: 2", "it has none of the keys"),
    ],
)
def test_a_wrong_file_is_named_with_its_field(complaint_of, tmp_path, text, complaint):
    file = tmp_path / "config"
    file.write_text(text)
    errors = complaint_of(f"--config-file={file}", status=1)
    assert f"{file}: " in errors
    assert complaint in errors


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_number_is_judged_however_the_file_was_saved(complaint_of, tmp_path, saving):
    file = tmp_path / "config"
    file.write_bytes(SAVINGS[saving]("nvidia:\n  deviceSplitCount: 4\n  deviceCoreScaling: 101\n"))
    errors = complaint_of(f"--config-file={file}", status=1)
    assert 'nvidia.deviceCoreScaling: "101" is more than 100' in errors
