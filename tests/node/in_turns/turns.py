"""One test's use of a real node that others use before and after it."""

import contextlib

from testbed import checkpoint
from testbed.api import ALL_PODS, pod_path
from testbed.manifests import GPU, container, pod
from tests.node.scenario import NodeScenario


@contextlib.contextmanager
def turn_on(node, folder):
    """Each test has cards, an agent and pods of its own."""
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(lambda: print(f"--- {node.process.log_file}\n{node.process.log_tail()}"))
        cluster = Turn(node, folder, cleanup)
        cleanup.callback(cluster.vacate)
        yield cluster
        cluster.check_promises()


def unstarted(name, limits):
    """A container that gets its cards and never runs, for want of an image."""
    return container(name, limits) | {"imagePullPolicy": "Never"}


def admitted_pod(name, *limits, **options):
    """Its containers are main-0, main-1 and so on. It can be deleted at once."""
    containers = [unstarted(f"main-{index}", each) for index, each in enumerate(limits)]
    return pod(name, containers=containers, **options)


class Turn(NodeScenario):
    def outfits(self, name):
        """What each of a pod's containers was given, once the kubelet has admitted it."""

        def if_judged():
            current = self.pod(name)
            return current if "startTime" in current["status"] else None

        current = self.until(
            if_judged, lambda: f"{name} to be admitted: {self.pod(name)['status']}"
        )
        assert current["status"]["phase"] != "Failed", current["status"]
        return checkpoint.outfits(self.node.checkpoint, current["metadata"]["uid"])

    def admit(self, manifest):
        """Returns what its first container was given."""
        self.create(manifest)
        outfits = self.outfits(manifest["metadata"]["name"])
        return outfits[manifest["spec"]["containers"][0]["name"]]

    def wait_for_labels(self, wanted):
        """The keys are under nvidia.com/."""

        def shown():
            labels = self.own_node()["metadata"]["labels"]
            return {key: labels.get(f"nvidia.com/{key}") for key in wanted}

        self.until_equal(shown, wanted)

    def remove_pod(self, name):
        """By then the kubelet has its devices back."""
        self.delete_pod(name, grace_seconds=1)
        self.wait_until_gone(pod_path(name))

    def vacate(self):
        """The next test must not take this one's cards for its own."""

        def is_vacant():
            cards = self.own_node()["status"]["allocatable"].get(GPU, "0")
            return cards == "0" and not self.api.items(ALL_PODS)

        self.api.delete("/api/v1/namespaces/default/pods", grace_seconds=1)
        self.node.process.wait_until(is_vacant, "the pods and the cards to go")
