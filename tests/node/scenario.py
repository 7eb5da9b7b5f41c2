"""Scenarios with one real node. They can do all that those of tests/cluster can."""

import contextlib

from testbed import volcano
from testbed.allot import AGENT, binary
from testbed.api import NODES
from testbed.gpus import Gpus
from testbed.manifests import GPU
from testbed.real_node import real_node
from tests.cluster.jobs import JobScenario


@contextlib.contextmanager
def node_scenario(folder):
    """allot stops before the node does, so that nothing replaces the pods as they are removed."""
    with real_node() as node, contextlib.ExitStack() as cleanup:
        cleanup.callback(lambda: print(f"--- {node.process.log_file}\n{node.process.log_tail()}"))
        volcano.install_crds(node.plane.api)
        cluster = NodeScenario(node, folder, cleanup)
        yield cluster
        cluster.check_promises()


class NodeScenario(JobScenario):
    def __init__(self, node, folder, cleanup):
        super().__init__(node.plane, folder, cleanup)
        self.node = node
        self.gpus = Gpus(folder / "gpus")  # With a driver, and no cards yet.
        self.state_dir = folder / "state"

    def start_agent(self, *flags, **options):
        agent = self.launch_agent(*flags, **options)
        agent.wait_until_ready()
        return agent

    def launch_agent(self, *flags, env=None, via=None):
        """For `self.gpus`, with just the rights that it ships with. It is not waited for."""
        return self.launch(
            f"--kubeconfig={self.kubeconfig(via=via, role=AGENT)}",
            f"--node-name={self.node.name}",
            f"--state-dir={self.state_dir}",
            f"--device-plugin-dir={self.node.device_plugins}",
            f"--pod-resources-socket={self.node.pod_resources / 'kubelet.sock'}",
            f"--limiter={self._limiter()}",
            *self.gpus.flags,
            *flags,
            role=AGENT,
            env=self.gpus.env | (env or {}),
        )

    def _limiter(self):
        """The containers' busybox is static and loads no library, so any file will do."""
        built = binary().with_name("liballot-limiter.so")
        return built if built.exists() else __file__

    def own_node(self):
        return self.api.get(f"{NODES}/{self.node.name}")

    def wait_for_allocatable(self, amount, resource=GPU):
        self.until_equal(
            lambda: self.own_node()["status"]["allocatable"].get(resource), str(amount)
        )

    def wait_for_pod_phase(self, name, phase, namespace="default"):
        def if_in_phase():
            current = self.wait_for_pod(name, namespace)
            return current if current["status"]["phase"] == phase else None

        return self.until(
            if_in_phase, lambda: f"{name} to be {phase}: {self.pod(name, namespace)['status']}"
        )
