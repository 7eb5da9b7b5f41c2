"""Frees each node's lock with one patch the moment its pod is bound.

That is faster than HAMi's plugin, whose other requests would load the one API server and so be
measured as the scheduler's. It shares cores with the scheduler, so its checks wait for the end.
"""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from testbed.api import ALL_PODS, NODES, Api
from testbed.hami_plugin import LOCK, WORKERS, full_name, lock_holder
from testbed.watch import Event, Watch

FREEING_PATCH = json.dumps({"metadata": {"annotations": {LOCK: None}}}).encode()


class LockFreer:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._binds: list[bytes] = []
        self._node_changes: list[bytes] = []
        self._patches: list[Future[None]] = []
        self._pool = ThreadPoolExecutor(WORKERS)
        self._followers: list[tuple[Watch, threading.Thread]] = []

    def __enter__(self) -> Self:
        self._follow(NODES, self._node_changes.append)
        self._follow(ALL_PODS, self._notice_pod, fieldSelector="spec.nodeName!=")
        return self

    def __exit__(self, *_: object) -> None:
        for watch, thread in self._followers:
            watch.close()
            thread.join()
        self._pool.shutdown()
        for patch in self._patches:
            patch.result()  # Raises its error.

    def bound_without_lock(self) -> list[str]:
        """The pods that their node's lock did not name when they were bound."""
        events = (Event(**json.loads(line)) for line in self._node_changes + self._binds)
        holders: dict[str, str] = {}
        strays = []
        for _, manifest in sorted(events, key=lambda event: event.version):
            if manifest["kind"] == "Node":
                holders[manifest["metadata"]["name"]] = lock_holder(manifest)
            elif holders.get(manifest["spec"]["nodeName"]) != full_name(manifest):
                strays.append(full_name(manifest))
        return strays

    def _follow(self, path: str, handle: Callable[[bytes], None], **query: str) -> None:
        version = self._api.get(path, limit="1")["metadata"]["resourceVersion"]
        watch = Watch(self._api, path, version, **query)

        def read() -> None:
            for line in watch:
                handle(line)

        thread = threading.Thread(target=read, daemon=True)
        self._followers.append((watch, thread))
        thread.start()

    def _notice_pod(self, line: bytes) -> None:
        if line.startswith(b'{"type":"ADDED"'):
            self._binds.append(line)
            node_name = json.loads(line)["object"]["spec"]["nodeName"]
            self._patches.append(self._pool.submit(self._free, node_name))

    def _free(self, node_name: str) -> None:
        path = f"{NODES}/{node_name}"
        self._api.request("PATCH", path, FREEING_PATCH, "application/merge-patch+json")
