"""A real node with what allot's own pods need: tokens, a way to the API server, controllers."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator

from testbed import network
from testbed.control_plane import IN_CLUSTER_FLAGS, SERVICE_ADDRESS
from testbed.real_node import RealNode, real_node

SERVICE_PORT = 443
CONTROLLERS = (
    *("deployment", "replicaset", "daemonset", "garbagecollector"),
    *("serviceaccount", "root-ca-cert-publisher", "endpointslice"),
)


@contextlib.contextmanager
def hosting_node() -> Iterator[RealNode]:
    """The controllers stop before the node does, so that none replaces a pod as it is removed."""
    with real_node(IN_CLUSTER_FLAGS) as node:
        # By now this thread is in the node's own network namespace.
        subprocess.run(["ip", "address", "add", f"{SERVICE_ADDRESS}/32", "dev", "lo"], check=True)
        with (
            network.relay(socket.socket(), (SERVICE_ADDRESS, SERVICE_PORT), node.plane.port),
            node.plane.start_controller_manager(CONTROLLERS),
            node.plane.start_kube_scheduler("default-scheduler"),
        ):
            yield node
