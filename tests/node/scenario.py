"""Scenarios with one real node. They can do all that those of tests/cluster can."""

import contextlib

from testbed import volcano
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

    def wait_for_pod_phase(self, name, phase, namespace="default"):
        def if_in_phase():
            current = self.wait_for_pod(name, namespace)
            return current if current["status"]["phase"] == phase else None

        return self.until(
            if_in_phase, lambda: f"{name} to be {phase}: {self.pod(name, namespace)['status']}"
        )
