"""Plays the kubelet of every node: bound pods start running, and deleted ones go away."""

from datetime import UTC, datetime
from http import HTTPStatus

from testbed import Json
from testbed.api import ALL_PODS, Api, ApiError, pod_path
from testbed.watch import Event, Follower

READY_CONDITIONS = ("Initialized", "ContainersReady", "Ready")
OVERTAKEN = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)


class SimulatedKubelet(Follower):
    def __init__(self, api: Api) -> None:
        super().__init__(api, ALL_PODS, self._reconcile)

    def _reconcile(self, event: Event) -> None:
        if event.type == "DELETED" or "nodeName" not in event.object["spec"]:
            return
        try:
            self._advance(event.object)
        except ApiError as error:
            if error.status not in OVERTAKEN:  # If it was, a later event is on its way.
                raise

    def _advance(self, pod: Json) -> None:
        metadata = pod["metadata"]
        path = pod_path(metadata["name"], metadata["namespace"])
        if metadata.get("deletionGracePeriodSeconds"):
            self._api.delete(path, preconditions={"uid": metadata["uid"]})
        elif pod["status"]["phase"] == "Pending":
            changes = {
                "metadata": {"resourceVersion": metadata["resourceVersion"]},
                "status": running_status(pod),
            }
            self._api.patch(f"{path}/status", changes, style="strategic-merge")


def running_status(pod: Json) -> Json:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "phase": "Running",
        "startTime": now,
        "conditions": [
            {"type": name, "status": "True", "lastTransitionTime": now} for name in READY_CONDITIONS
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "ready": True,
                "started": True,
                "state": {"running": {"startedAt": now}},
            }
            for container in pod["spec"]["containers"]
        ],
    }
