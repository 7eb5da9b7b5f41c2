"""Plays HAMi's device plugin on every node that has no agent of allot's."""

import enum
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from testbed import Json
from testbed.api import ALL_PODS, NODES, Api, ApiError, pod_path
from testbed.manifests import AGENT_ANNOTATION
from testbed.watch import Event, Follower

LOCK = "hami.io/mutex.lock"
PHASE = "hami.io/bind-phase"
BIND_TIME = "hami.io/bind-time"
ASSIGNED_NODE = "hami.io/vgpu-node"
TO_ALLOCATE = "hami.io/vgpu-devices-to-allocate"
WORKERS = 8


class PluginVersion(enum.Enum):
    V2_3 = enum.auto()  # Serves the first pod that is `allocating`, and frees any lock.
    V2_10 = enum.auto()  # Serves the pod that the lock names, and frees only that lock.


def annotation(manifest: Json, key: str) -> str:
    """Empty if there is none."""
    return str(manifest["metadata"].get("annotations", {}).get(key, ""))


def full_name(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def lock_holder(node: Json) -> str:
    """As `namespace/name`. Empty if there is no lock, or it names no pod."""
    return "/".join(annotation(node, LOCK).split(",")[1:])


class SimulatedHamiPlugin(Follower):
    """Serves each node's pods in the order of their binds, with three requests a pod.

    `served` and `mix_ups` hold pods as `namespace/name`. A mix-up is a pod that the plugin could
    not have told from another, and so could have handed that one's cards.
    """

    def __init__(
        self, api: Api, version: PluginVersion = PluginVersion.V2_10, workers: int = WORKERS
    ) -> None:
        self.served: list[str] = []
        self.mix_ups: list[str] = []
        self._version = version
        self._pool = ThreadPoolExecutor(workers)
        self._errors: list[Exception] = []
        self._mutex = threading.Lock()  # Guards the rest.
        self._waiting: defaultdict[str, dict[str, Json]] = defaultdict(dict)  # By node and UID.
        self._taken: set[str] = set()
        self._busy: set[str] = set()
        self._paused: set[str] = set()
        super().__init__(api, ALL_PODS, self._notice)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        with self._mutex:
            self._waiting.clear()
        self._pool.shutdown()
        if self._errors:
            raise self._errors[0]

    def pause(self, node_name: str) -> None:
        """A pod that is being served is still finished."""
        with self._mutex:
            self._paused.add(node_name)

    def resume(self, node_name: str) -> None:
        with self._mutex:
            self._paused.discard(node_name)
            self._wake(node_name)

    def _notice(self, event: Event) -> None:
        pod = event.object
        node_name, uid = pod["spec"].get("nodeName"), pod["metadata"]["uid"]
        if not node_name:
            return
        with self._mutex:
            if event.type == "DELETED" or not _awaits_cards(pod):
                self._waiting[node_name].pop(uid, None)
            elif uid not in self._taken:
                self._waiting[node_name][uid] = pod
                self._wake(node_name)

    def _wake(self, node_name: str) -> None:
        if node_name not in self._busy:
            self._busy.add(node_name)
            self._pool.submit(self._serve_node, node_name)

    def _take_next(self, node_name: str) -> Json | None:
        with self._mutex:
            waiting = self._waiting[node_name]
            if node_name in self._paused or not waiting:
                self._busy.remove(node_name)
                return None
            uid = next(iter(waiting))
            self._taken.add(uid)
            return waiting.pop(uid)

    def _serve_node(self, node_name: str) -> None:
        while pod := self._take_next(node_name):
            try:
                self._serve(pod)
            except Exception as error:  # The pool would hide it.
                if not (isinstance(error, ApiError) and error.status == HTTPStatus.NOT_FOUND):
                    self._errors.append(error)

    def _serve(self, pod: Json) -> None:
        node = self._api.get(f"{NODES}/{pod['spec']['nodeName']}")
        if annotation(node, AGENT_ANNOTATION):
            return
        if self._identify(node) != [full_name(pod)]:
            self.mix_ups.append(full_name(pod))
        blanked = ";" * (annotation(pod, TO_ALLOCATE).count(";") + 1)
        self._api.patch(
            pod_path(pod["metadata"]["name"], pod["metadata"]["namespace"]),
            {"metadata": {"annotations": {TO_ALLOCATE: blanked, PHASE: "success"}}},
        )
        self._free_lock(node, pod)
        self.served.append(full_name(pod))

    def _identify(self, node: Json) -> list[str]:
        """The pods that the kubelet could be asking for."""
        if self._version is PluginVersion.V2_10:
            return [lock_holder(node)]
        name = node["metadata"]["name"]
        return [
            full_name(pod)
            for pod in self._api.items(ALL_PODS, fieldSelector=f"spec.nodeName={name}")
            if annotation(pod, PHASE) == "allocating"
            and annotation(pod, BIND_TIME)
            and annotation(pod, ASSIGNED_NODE) == name
        ]

    def _free_lock(self, node: Json, pod: Json) -> None:
        path = f"{NODES}/{node['metadata']['name']}"
        while annotation(node, LOCK) and (
            self._version is PluginVersion.V2_3 or lock_holder(node) in ("", full_name(pod))
        ):
            version = node["metadata"]["resourceVersion"]
            freed = {"metadata": {"resourceVersion": version, "annotations": {LOCK: None}}}
            try:
                node = self._api.patch(path, freed)
            except ApiError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                node = self._api.get(path)


def _awaits_cards(pod: Json) -> bool:
    return annotation(pod, PHASE) == "allocating" and pod["status"]["phase"] == "Pending"
