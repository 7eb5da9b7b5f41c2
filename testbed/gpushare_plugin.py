"""Plays gpushare's device plugin on every node."""

import time

from testbed import Json
from testbed.api import ALL_PODS, Api, pod_path
from testbed.gpushare import ASSIGNED, ASSUME_TIME, POD_AMOUNT
from testbed.hami_plugin import annotation, full_name
from testbed.watch import Event, Follower


class SimulatedGpusharePlugin(Follower):
    """Is asked for each pod in the order of the binds, and is told only the pod's size.

    `served` and `mix_ups` hold pods as `namespace/name`. A mix-up got another pod's card.
    """

    def __init__(self, api: Api) -> None:
        self.served: list[str] = []
        self.mix_ups: list[str] = []
        super().__init__(api, ALL_PODS, self._notice)

    def _notice(self, event: Event) -> None:
        pod = event.object
        if event.type == "DELETED" or not _awaits_card(pod) or full_name(pod) in self.served:
            return
        chosen = self._identify(pod["spec"]["nodeName"], annotation(pod, POD_AMOUNT))
        if full_name(chosen) != full_name(pod):
            self.mix_ups.append(full_name(pod))
        self._api.patch(
            pod_path(chosen["metadata"]["name"], chosen["metadata"]["namespace"]),
            {"metadata": {"annotations": {ASSIGNED: "true", ASSUME_TIME: str(time.time_ns())}}},
        )
        self.served.append(full_name(pod))

    def _identify(self, node_name: str, amount: str) -> Json:
        candidates = [
            pod
            for pod in self._api.items(ALL_PODS, fieldSelector=f"spec.nodeName={node_name}")
            if _awaits_card(pod) and annotation(pod, POD_AMOUNT) == amount
        ]
        return min(candidates, key=lambda pod: int(annotation(pod, ASSUME_TIME)))


def _awaits_card(pod: Json) -> bool:
    return "nodeName" in pod["spec"] and annotation(pod, ASSIGNED) == "false"
