"""A pod's program is held to its slice by nothing but what the agent mounts."""

import re
import shlex
import subprocess

from testbed.gpus import MIB
from testbed.limiter import CONTEXT_MIB, OUT_OF_MEMORY, SUCCESS, tenant_program
from testbed.manifests import gpu, pod
from testbed.real_node import shell

LIMIT_MIB = 4000
# Busybox's image has no glibc. The tenant itself does not need these two, but the limiter does.
GLIBC_PARTS = ("libdl.so.2", "libpthread.so.0")


def files_of(program):
    """The program and its libraries, which it finds at the same paths as on the host."""
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", program], text=True))
    libc = next(path for path in libraries if path.endswith("/libc.so.6"))
    return [program, *libraries, *(libc.replace("libc.so.6", part) for part in GLIBC_PARTS)]


def pod_with_host_paths(name, container, paths):
    by_name = {f"host-{index}": str(path) for index, path in enumerate(paths)}
    mounts = [{"name": key, "mountPath": path, "readOnly": True} for key, path in by_name.items()]
    volumes = [{"name": key, "hostPath": {"path": path}} for key, path in by_name.items()]
    return pod(name, containers=[container | {"volumeMounts": mounts}], volumes=volumes)


def allocating(gpus, *sizes):
    """A script whose program stays. Its only variable tells the stand-in driver of the cards."""
    commands = "".join(f"echo alloc plain {size}; " for size in sizes)
    variables = (f"{name}={value}" for name, value in gpus.env.items())
    program = shlex.join(["env", "-i", *variables, str(tenant_program())])
    return f"trap exit TERM; ({commands} sleep 600) | {program} & wait"


def test_a_pod_that_asks_for_4000_mib_is_refused_more(cluster):
    cluster.gpus.add()
    agent = cluster.start_agent()
    cluster.start()
    script = allocating(cluster.gpus, LIMIT_MIB * MIB, (LIMIT_MIB - CONTEXT_MIB) * MIB, 1)
    paths = [*files_of(tenant_program()), cluster.gpus.folder]

    cluster.place(pod_with_host_paths("tenant", shell(script, gpu(memory=LIMIT_MIB)), paths))

    def results():
        answers = re.findall(r"^(\d+) \d+ \d+$", cluster.node.log("tenant"), re.MULTILINE)
        return [int(result) for result in answers]

    def used_bytes():
        name = "hami_vgpu_memory_used_bytes"
        return [value for series, value in agent.scrape().items() if series.name == name]

    cluster.wait_for_pod_phase("tenant", "Running")
    cluster.until_equal(results, [SUCCESS, OUT_OF_MEMORY, SUCCESS, OUT_OF_MEMORY])
    assert f"this container is limited to {LIMIT_MIB} MiB" in cluster.node.log("tenant")
    cluster.until_equal(used_bytes, [LIMIT_MIB * MIB])
