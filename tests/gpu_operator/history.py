"""What happened during an upgrade, replayed from every version of the nodes and pods."""

from testbed import nvidia
from testbed.manifests import GPU
from tests.cluster.scenario import is_terminating, node_of

from .scenario import name_of

AT_REST = (None, "upgrade-done", "upgrade-required")


def uses_gpu(manifest):
    return GPU in manifest["spec"]["containers"][0].get("resources", {}).get("limits", {})


def is_cordoned(manifest):
    return manifest["spec"].get("unschedulable", False)


class History:
    def __init__(self, cluster):
        self.most_under_way = self.most_cordoned = 0
        self.states = {}  # Those that each node has passed through.
        self.beginnings = []  # Nodes, in order.
        self.unsafe_restarts = set()  # Nodes whose driver went while open, or under a GPU pod.
        self.cordoned_at_exit = {}  # By pod: the nodes that were when it began to go.
        self._nodes, self._pods = {}, {}
        steps = [(event, self._see_node) for event in cluster.node_recorder.history()]
        steps += [(event, self._see_pod) for event in cluster.pod_recorder.history()]
        for event, see in sorted(steps, key=lambda step: step[0].version):
            see(event)

    def _cordoned(self):
        return {name for name, each in self._nodes.items() if is_cordoned(each)}

    def _see_node(self, event):
        name, state = name_of(event.object), nvidia.upgrade_state(event.object)
        self._nodes[name] = event.object
        passed = self.states.setdefault(name, [])
        if state and passed[-1:] != [state]:
            passed.append(state)
            self.beginnings += [name] * (state == "cordon-required")
        under_way = sum(nvidia.upgrade_state(each) not in AT_REST for each in self._nodes.values())
        self.most_under_way = max(self.most_under_way, under_way)
        self.most_cordoned = max(self.most_cordoned, len(self._cordoned()))

    def _see_pod(self, event):
        name, on = name_of(event.object), node_of(event.object)
        self._pods[name] = event.object
        if event.type == "DELETED":
            del self._pods[name]
        if not on or name in self.cordoned_at_exit:
            return
        if event.type == "DELETED" or is_terminating(event.object):
            self.cordoned_at_exit[name] = self._cordoned()
            is_busy = any(node_of(each) == on and uses_gpu(each) for each in self._pods.values())
            if nvidia.is_driver(event.object) and (is_busy or on not in self._cordoned()):
                self.unsafe_restarts.add(on)
