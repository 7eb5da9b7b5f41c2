"""Plays the kubelet of every node: bound pods start running, and deleted ones go away."""

from collections.abc import Sequence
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
            finish_deletion(self._api, metadata)
        elif pod["status"]["phase"] == "Pending":
            changes = {
                "metadata": {"resourceVersion": metadata["resourceVersion"]},
                "status": running_status(pod),
            }
            self._api.patch(f"{path}/status", changes, style="strategic-merge")


def finish_deletion(api: Api, metadata: Json) -> None:
    """Spares a later pod of the same name."""
    path = pod_path(metadata["name"], metadata["namespace"])
    try:
        api.delete(path, preconditions={"uid": metadata["uid"]})
    except ApiError as error:
        if error.status not in OVERTAKEN:
            raise


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def running_status(pod: Json, *, ready: bool = True, restarts: int = 0) -> Json:
    now = _now()
    return {
        "phase": "Running",
        "startTime": now,
        "conditions": [
            {"type": name, "status": str(ready or name == "Initialized"), "lastTransitionTime": now}
            for name in READY_CONDITIONS
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "ready": ready,
                "restartCount": restarts,
                "started": True,
                "state": {"running": {"startedAt": now}},
            }
            for container in pod["spec"]["containers"]
        ],
    }


def ended_status(pod: Json, exit_codes: Sequence[int] = ()) -> Json:
    """Containers exit with `exit_codes`, in the order of the spec, and any others with 0."""
    now = _now()
    status = running_status(pod, ready=False)
    codes = iter(exit_codes)
    for container in status["containerStatuses"]:
        code = next(codes, 0)
        ending = {"exitCode": code, "reason": "Error" if code else "Completed"}
        container["state"] = {"terminated": ending | {"startedAt": now, "finishedAt": now}}
        container["started"] = False
    return status | {"phase": "Failed" if any(exit_codes) else "Succeeded"}


def rejected_status(reason: str) -> Json:
    """Of a pod that the kubelet did not admit, so that it never had containers."""
    message = f"Pod was rejected: {reason}"
    return {"phase": "Failed", "reason": reason, "message": message, "startTime": _now()}
