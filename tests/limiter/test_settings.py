"""Where the limits come from."""

import subprocess

import pytest

from testbed.gpus import MIB, T4
from testbed.limiter import CONTEXT_MIB, SUCCESS, Tenant, library, tenant_program
from testbed.programs import TierUnavailableError

NOT_PERMITTED = 800
PRIVATE_MOUNTS = ("unshare", "--map-root-user", "--mount")
# Mounts the agent's files where a container has them, then starts afresh as an SSH login does.
LOGIN = """
mount -t tmpfs none /usr/local && mkdir /usr/local/allot && mount --bind "$1" /usr/local/allot &&
shift && exec env -i "$@"
"""


@pytest.fixture
def docker(tmp_path):
    """The environment of a container with no agent."""
    usage = tmp_path / "usage"
    return {"LD_PRELOAD": str(library()), "CUDA_DEVICE_MEMORY_SHARED_CACHE": str(usage)}


def test_an_empty_environment_has_the_same_limit_and_the_same_total(machine):
    if subprocess.run([*PRIVATE_MOUNTS, "true"], check=False).returncode != 0:
        raise TierUnavailableError("the limiter's test of a login needs user namespaces")
    container = machine.container(4000)
    machine.start(container.env).do("alloc", "plain", 1000 * MIB)
    loader = subprocess.check_output(["ldd", tenant_program()], text=True).split()[-2]
    stand_in = [f"{name}={value}" for name, value in machine.gpus.env.items()]
    command = [*PRIVATE_MOUNTS, "sh", "-c", LOGIN, "sh", container.root, *stand_in]
    command += [loader, "--preload", library(), tenant_program()]
    with Tenant({"PATH": "/usr/bin:/bin"}, command) as login:
        assert login.receive().result == SUCCESS
        assert login.do("left") == (3000 - 2 * CONTEXT_MIB) * MIB


def test_no_variable_overrides_the_file(machine):
    env = machine.container(4000).env | {"CUDA_DEVICE_MEMORY_LIMIT": "8g"}
    assert machine.start(env).do("total") == 4000 * MIB


@pytest.mark.parametrize(
    ("variables", "mebibytes"),
    [
        ({"CUDA_DEVICE_MEMORY_LIMIT": "2G"}, 2048),
        ({"CUDA_DEVICE_MEMORY_LIMIT": "1048576k"}, 1024),
        ({"CUDA_DEVICE_MEMORY_LIMIT": str(200 * MIB)}, 200),
        ({"CUDA_DEVICE_MEMORY_LIMIT": "2g", "CUDA_DEVICE_MEMORY_LIMIT_0": "500m"}, 500),
        ({"CUDA_DEVICE_MEMORY_LIMIT_1": "500m", "CUDA_VISIBLE_DEVICES": "1"}, 500),
        ({"CUDA_DEVICE_MEMORY_LIMIT_1": "500m"}, T4.memory_mib),
        ({"CUDA_DEVICE_MEMORY_LIMIT": "999g"}, T4.memory_mib),
        ({"CUDA_DEVICE_MEMORY_LIMIT": "0"}, T4.memory_mib),
        ({}, T4.memory_mib),
    ],
)
def test_hamis_variables_work_without_a_file(machine, docker, variables, mebibytes):
    first, second = (machine.start(docker | variables) for _ in range(2))
    assert first.do("total") == mebibytes * MIB
    assert second.do("left") == (mebibytes - 2 * CONTEXT_MIB) * MIB


@pytest.mark.parametrize("value", ["4 gigs", "-1", "1.5g"])
def test_a_variable_that_makes_no_sense_stops_cuda(machine, docker, value):
    tenant = machine.spawn(docker | {"CUDA_DEVICE_MEMORY_LIMIT": value})
    assert tenant.receive().result == NOT_PERMITTED
    assert f'CUDA_DEVICE_MEMORY_LIMIT is "{value}"' in tenant.finish()[0]


@pytest.mark.parametrize("spoil", [lambda text: text[:-1], lambda text: b"ALTL\x02" + text[5:]])
def test_a_file_that_makes_no_sense_stops_cuda(machine, spoil):
    container = machine.container(4000)
    path = container.root / "limits"
    path.write_bytes(spoil(path.read_bytes()))
    tenant = machine.spawn(container.env)
    assert tenant.receive().result == NOT_PERMITTED
    assert tenant.finish() == [f"allot: cannot read {path} as limits of version 1"]
