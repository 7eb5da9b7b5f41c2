"""A real etcd and kube-apiserver on loopback, and the other Kubernetes programs on request."""

import base64
import contextlib
import json
import secrets
import subprocess
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

from testbed import LOOPBACK, Json, kubeconfig, programs
from testbed.api import NODES, Api, ApiError
from testbed.certificates import Authority, create_key
from testbed.processes import Process, isolated_environment, reserve_port, scratch_folder

ADMIN_GROUP = "system:masters"
# The second token is there so that tests can rotate to it.
ADMIN_USERS = ("admin", "spare")
# Just enough for Deployments, Jobs, and the deletion of namespaces and owners.
WORKLOAD_CONTROLLERS = ("deployment", "replicaset", "job", "namespace", "garbagecollector")
VOLUME_CONTROLLERS = (
    "persistentvolume-binder",
    "ephemeral-volume",
    "pvc-protection",
    "pv-protection",
)
UNLIMITED_QPS = 100_000
SERVICE_ADDRESS = "10.0.0.1"  # Of the Service `kubernetes`.
# Both plugins wait for controllers that do not run here.
USUAL_FLAGS = ("--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",)
# Pods get tokens, and webhooks are called at their pods' addresses, as there is no kube-proxy.
IN_CLUSTER_FLAGS = (
    "--disable-admission-plugins=TaintNodesByCondition",
    "--enable-aggregator-routing",
)
ETCD = "etcd"
APISERVER = "kube-apiserver"
EVENT_KEYS = (b"/registry/events/", b"/registry/events0")  # The range: "0" comes after "/".


@contextlib.contextmanager
def control_plane(
    minor: str = programs.DEFAULT_MINOR, flags: Sequence[str] = USUAL_FLAGS
) -> Iterator["ControlPlane"]:
    """An empty cluster that is ready to serve. Nothing of it remains afterwards."""
    with contextlib.ExitStack() as cleanup:
        yield ControlPlane(minor, flags, cleanup)


class ControlPlane:
    def __init__(self, minor: str, flags: Sequence[str], cleanup: contextlib.ExitStack) -> None:
        self._programs = programs.kubernetes(minor)
        self._cleanup = cleanup
        self._latest: dict[str, Process] = {}  # By the program's name.
        self._etcd_port = reserve_port()
        self.folder = cleanup.enter_context(scratch_folder())
        self.authority = Authority(self.folder)
        self.serving_keys = self.authority.issue_server(
            "apiserver", f"IP:{LOOPBACK},IP:{SERVICE_ADDRESS}"
        )
        self.tokens = {user: secrets.token_hex() for user in ADMIN_USERS}
        self.port = reserve_port()
        self.api = Api(self.port, self.authority.certificate, self.tokens["admin"])
        cleanup.callback(self.api.close)
        self.kubeconfig = kubeconfig.write(
            self.folder / "kubeconfig",
            kubeconfig.cluster_entry(self.port, self.authority.certificate),
            {"token": self.tokens["admin"]},
        )
        self._start_apiserver(self._start_etcd(), flags)
        self._wait_until_ready()

    @property
    def apiserver(self) -> Process:
        return self._latest[APISERVER]

    @contextlib.contextmanager
    def crashed(self, name: str) -> Iterator[None]:
        """Kills ETCD or APISERVER. Afterwards the cluster serves again, with all that it stored."""
        process = self._latest[name]
        process.kill()
        try:
            yield
        finally:
            self._start(name, *process.command[1:])
            self._wait_until_ready()

    def compact(self) -> None:
        """Have etcd forget all versions but the present ones."""
        revision = self.api.get(NODES, limit="1")["metadata"]["resourceVersion"]
        self._ask_etcd("compaction", revision=revision)

    def forget_events(self) -> None:
        """In one step, where the API server would delete them one by one. It caches none."""
        first, end = (base64.b64encode(key).decode() for key in EVENT_KEYS)
        self._ask_etcd("deleterange", key=first, range_end=end)

    def _ask_etcd(self, operation: str, **request: str) -> None:
        with contextlib.closing(HTTPConnection(LOOPBACK, self._etcd_port)) as etcd:
            etcd.request("POST", f"/v3/kv/{operation}", json.dumps(request))
            response = etcd.getresponse()
            if response.status != HTTPStatus.OK:
                raise ApiError(response.status, response.read().decode())

    def kubectl(self, *arguments: str | Path) -> str:
        command = [programs.kubernetes()["kubectl"], "--kubeconfig", self.kubeconfig, *arguments]
        env = isolated_environment(self.folder)
        return subprocess.run(
            command, env=env, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def start_controller_manager(
        self, controllers: Sequence[str] = WORKLOAD_CONTROLLERS
    ) -> Process:
        return self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(controllers)}",
            f"--root-ca-file={self.authority.certificate}",
            "--pvclaimbinder-sync-period=1s",  # The binder retries a lost race only this often.
            f"--kube-api-qps={UNLIMITED_QPS}",
            f"--kube-api-burst={UNLIMITED_QPS}",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def start_kube_scheduler(
        self, scheduler_name: str, extenders: Sequence[Json] = (), **settings: object
    ) -> Process:
        """Run Kubernetes' own scheduler with its client's rate limit lifted.

        `settings` replace keys of its configuration.
        """
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "profiles": [{"schedulerName": scheduler_name}],
            "extenders": list(extenders),
            "clientConnection": {
                "kubeconfig": str(self.kubeconfig),
                "qps": UNLIMITED_QPS,
                "burst": UNLIMITED_QPS,
            },
            **settings,
        }
        config_file = self.folder / "kube-scheduler.json"
        config_file.write_text(json.dumps(config))
        return self._start("kube-scheduler", f"--config={config_file}", "--secure-port=0")

    def _start(self, name: str, *flags: str | Path) -> Process:
        process = Process([self._programs[name], *flags], self.folder / f"{name}.log")
        self._latest[name] = process
        return self._cleanup.enter_context(process)

    def _start_etcd(self) -> str:
        client_url, peer_url = (f"http://{LOOPBACK}:{n}" for n in (self._etcd_port, reserve_port()))
        self._start(
            ETCD,
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )
        return client_url

    def _start_apiserver(self, etcd_url: str, flags: Sequence[str]) -> None:
        signing_key = create_key(self.folder / "service-accounts.key")
        token_file = self.folder / "tokens.csv"
        token_file.write_text(
            "".join(f"{token},{user},{user},{ADMIN_GROUP}\n" for user, token in self.tokens.items())
        )
        self._start(
            APISERVER,
            f"--etcd-servers={etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",  # It would refuse a loopback address.
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--tls-cert-file={self.serving_keys.certificate}",
            f"--tls-private-key-file={self.serving_keys.key}",
            f"--client-ca-file={self.authority.certificate}",
            f"--token-auth-file={token_file}",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--kubelet-preferred-address-types=InternalIP",  # No node's name resolves.
            *flags,
        )

    def _wait_until_ready(self) -> None:
        self.apiserver.wait_until(self._is_ready, "the API server to be ready")

    def _is_ready(self) -> bool:
        try:
            self.api.request("GET", "/readyz")
            self.api.get("/api/v1/namespaces/default")  # It can appear after /readyz passes.
        except (OSError, ApiError):
            return False
        return True
