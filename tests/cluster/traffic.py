"""Recognizing the requests that allot sends."""

from http import HTTPStatus

from testbed.api import ALL_PODS, NODES, pod_path
from testbed.faults import Fail, match

FENCE_ANNOTATION = "allot.dev/fence"
WRITE_METHODS = "POST|PUT|PATCH|DELETE"
ANY_POD = "[^/]+"
RETRY_AFTER_SECONDS = 2
TIMER_SLACK_SECONDS = 0.05  # An event loop's coarse clock can fire a timer this early.

ANYTHING = match()
POD_LISTS = match("GET", ALL_PODS, watch=False)
POD_WATCHES = match("GET", ALL_PODS, watch=True)
NODE_WATCHES = match("GET", NODES, watch=True)
LEASE_WRITES = match(WRITE_METHODS, ".*/leases(/.*)?")
VOLUME_WRITES = match("PATCH", ".*/persistentvolume(claim)?s/.*")
WRITES = match(WRITE_METHODS, "(?!.*/leases).*")  # All but the lease's.


def binds_of(pod):
    return match("POST", f"{pod_path(pod)}/binding")


def status_writes_of(pod):
    return match("PATCH", f"{pod_path(pod)}/status")


def deletes_of(pod):
    return match("DELETE", pod_path(pod))


BINDS = binds_of(ANY_POD)


def is_fence(request):
    return status_writes_of(ANY_POD)(request) and FENCE_ANNOTATION.encode() in request.body


def pod_of(request):
    """The name of the pod that a bind or a status write is for."""
    return request.path.split("/")[-2]


def target_of(bind):
    return bind.json()["target"]["name"]


def throttle_once(matches):
    return Fail(matches, HTTPStatus.TOO_MANY_REQUESTS, retry_after=RETRY_AFTER_SECONDS, times=1)


def waited_as_asked(throttled, resent):
    return resent.received_at - throttled.received_at >= RETRY_AFTER_SECONDS - TIMER_SLACK_SECONDS
