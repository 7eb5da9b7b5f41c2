"""Pods that kube-scheduler places with allot as its extender, and ways to start that extender."""

import ssl
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from testbed import LOOPBACK, hami
from testbed.allot import binary
from testbed.extender_client import ExtenderClient
from testbed.manifests import GPU, GPU_CORES, GPU_MEMORY, GPU_MEMORY_PERCENT, gpu, pod
from testbed.processes import reserve_port

from .traffic import WRITES

GUEST_SCHEDULER = "hami-scheduler"
RETRY_ANNOTATION = "allot.dev/retry"
MOST_OF_A_CARD = gpu(10000)
# Longer than any wait, so that room comes back only for the reason that a test gives.
LASTING_RESERVATIONS = ("--reservation-timeout", "1h")
HAMI_RESOURCES = [
    {"name": name, "ignoredByScheduler": True}
    for name in (GPU, GPU_MEMORY, GPU_MEMORY_PERCENT, GPU_CORES)
]


def guest(name, *limits, **options):
    return pod(name, *limits, schedulerName=GUEST_SCHEDULER, **options)


def running(name, node_name, memory, **options):
    """A pod that HAMi has placed on the first card of a node."""
    record = {hami.RECORD: hami.encode_record([hami.Grant(f"GPU-{node_name}-0", memory)])}
    return guest(name, gpu(memory), annotations=record, nodeName=node_name, **options)


def submit(cluster, name, *limits, **options):
    """Create a guest, and return it as kube-scheduler would send it."""
    return cluster.api.create(guest(name, *limits, **options))


def annotations_of(manifest):
    return manifest["metadata"].get("annotations", {})


def start_extender(cluster, *flags, **options):
    """Returns allot, and a client of its routes."""
    allot = cluster.start("--extender-only", *flags, **options)
    return allot, ExtenderClient(allot.port)


def link_named(cluster, name):
    link = cluster.folder / name
    link.symlink_to(binary())
    return [link]


def trusting(authority, client_keys=None):
    context = ssl.create_default_context(cafile=authority.certificate)
    if client_keys:
        context.load_cert_chain(client_keys.certificate, client_keys.key)
    return context


def hami_chart(cluster, leader_elect="false"):
    """The flags of HAMi's chart, on loopback, and a client of the port that they name."""
    port, keys = reserve_port(), cluster.plane.serving_keys
    config = cluster.folder / "device-config.yaml"
    config.write_text(f"nvidia:\n  resourceCountName: {GPU}\n  deviceSplitCount: 10\n")
    flags = [
        f"--http_bind={LOOPBACK}:{port}",
        f"--cert_file={keys.certificate}",
        f"--key_file={keys.key}",
        f"--scheduler-name={GUEST_SCHEDULER}",
        f"--metrics-bind-address={LOOPBACK}:{reserve_port()}",
        "--node-scheduler-policy=binpack",
        "--gpu-scheduler-policy=spread",
        "--force-overwrite-default-scheduler=true",
        f"--device-config-file={config}",
        f"--leader-elect={leader_elect}",
        f"--leader-elect-resource-name={GUEST_SCHEDULER}",
        "--leader-elect-resource-namespace=default",
        "--debug",
        "-v=4",
    ]
    return flags, ExtenderClient(port, tls=trusting(cluster.plane.authority))


def as_hami_configures(client, **settings):
    return client.configuration(
        tlsConfig={"insecure": True}, weight=1, managedResources=HAMI_RESOURCES, **settings
    )


def in_background(call, *arguments):
    """A future. Its thread ends with the call, at the latest when allot does."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(call, *arguments)
    pool.shutdown(wait=False)
    return future


def forbidden_writes(proxy):
    return [write for write in proxy.seen(WRITES) if write.status == HTTPStatus.FORBIDDEN]
