"""A real kubelet that runs real containers, in namespaces that end with it. It needs root."""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from testbed import Json, images, programs
from testbed.api import ALL_PODS, NODES, pod_path
from testbed.control_plane import USUAL_FLAGS, ControlPlane, control_plane
from testbed.manifests import Resources, container
from testbed.processes import Process
from testbed.programs import TierUnavailableError

NODE_NAME = "real"
# Both are reserved for documentation. They exist only inside the namespace, which has no way out.
NODE_ADDRESS = "192.0.2.1"
POD_ADDRESSES = "198.51.100.0/24"
# A kubelet refuses a loopback address.
LINKS = f"""link set lo up
link add node type veth peer name node-peer
address add {NODE_ADDRESS}/24 dev node
link set node up
link set node-peer up
"""
TOOLS = ("bash", "busybox", "containerd", "ctr", "curl", "ip", "runc", "unshare")
CNI_FOLDERS = (Path("/usr/lib/cni"), Path("/opt/cni/bin"))
INIT_SCRIPT = Path(__file__).with_suffix(".sh")
NAMESPACES = ("--mount", "--propagation=private", "--pid", "--fork", "--kill-child")
CLONE_NEWNET = 0x40000000

CONTAINERD_CONFIG = """version = 2
root = "/var/lib/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"] # It would make /opt/containerd.
[grpc]
address = "{socket}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox_image}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
disable_cgroup = true # Containers stay under the test's cgroup, and leave no k8s.io beside it.
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native" # Not every kernel can put an overlay on a tmpfs.
runtimes.runc.runtime_type = "io.containerd.runc.v2"
runtimes.nvidia.runtime_type = "io.containerd.runc.v2" # In name only.
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{cni_programs}"
conf_dir = "{cni_config}"
"""
CNI_CONFIG = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": "pods",
            "isDefaultGateway": True,
            "ipam": {"type": "host-local", "ranges": [[{"subnet": POD_ADDRESSES}]]},
        }
    ],
}
KUBELET_CONFIG = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": NODE_ADDRESS,
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "oomScoreAdj": 0,
    "failSwapOn": False,
    "fileCheckFrequency": "1s",
    "nodeStatusUpdateFrequency": "1s",  # A plugin's devices would take 10 s to show.
    "nodeStatusReportFrequency": "5m",  # Or the node would be written each second too.
    "resolvConf": "",
    "makeIPTablesUtilChains": False,
    "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",  # By default it is under /usr.
}

_libc = ctypes.CDLL(None, use_errno=True)


def shell(script: str, limits: Resources | None = None, *, name: str = "main") -> Json:
    """A container that runs a script with busybox, and fails when a command does."""
    running = {"image": images.BUSYBOX_IMAGE, "command": ["sh", "-ec", script]}
    return container(name, limits or {}) | running | {"imagePullPolicy": "Never"}


@contextlib.contextmanager
def real_node(apiserver_flags: Sequence[str] = USUAL_FLAGS) -> Iterator["RealNode"]:
    """A new control plane with one Ready node.

    Meanwhile the calling thread is in their network namespace, and so are the threads and
    processes that it starts. They reach each other as on the host, and nothing else.
    """
    _check_machine()
    programs.kubernetes()  # Any install must come while there is still a network.
    programs.kubelet()
    with (
        _own_network(),
        control_plane(flags=apiserver_flags) as plane,
        contextlib.ExitStack() as cleanup,
    ):
        yield RealNode(plane, cleanup)


class RealNode:
    name = NODE_NAME

    def __init__(self, plane: ControlPlane, cleanup: contextlib.ExitStack) -> None:
        self.plane = plane
        self._folder = plane.folder / "node"
        self.runtime_socket = self._folder / "containerd.sock"
        # What the node sees as /var/lib/kubelet, and the folders of its sockets in there.
        self.kubelet_folder = self._folder / "kubelet"
        self.device_plugins = self.kubelet_folder / "device-plugins"
        self.pod_resources = self.kubelet_folder / "pod-resources"
        self.checkpoint = self.device_plugins / "kubelet_internal_checkpoint"
        self.static_pods = self._folder / "static-pods"
        self.pod_logs = self._folder / "logs"
        self._write_files()
        self.process = cleanup.enter_context(self._start())
        cleanup.callback(self._end_processes)
        self.process.wait_until(self._is_ready, "the node to be ready")
        cleanup.callback(self._remove_pods)

    def log(
        self, pod: str, container: str = "", namespace: str = "default", *, previous: bool = False
    ) -> str:
        """What a container that has started has written so far, as `kubectl logs` gets it."""
        query = f"container={container}&previous={json.dumps(previous)}"
        return self.plane.api.request("GET", f"{pod_path(pod, namespace)}/log?{query}").decode()

    def running_containers(self) -> list[str]:
        """The ids that containerd knows, those of sandboxes included."""
        return self._ask_runtime("tasks", "list", "--quiet").split()

    def path(self, on_node: str) -> Path:
        """By which this process reaches a path in the node's mount namespace."""
        return Path(f"/proc/{self._first_process()}/root{on_node}")

    def add_images(self, names: Sequence[str], scripts: Mapping[str, str]) -> None:
        """Under each name, busybox with these shell scripts as further programs."""
        archive = self._folder / "more-images.tar"
        commands = {name: ["sh"] for name in names}
        images.write_archive(archive, _static_busybox(), commands, scripts)
        self._ask_runtime("images", "import", "--snapshotter=native", str(archive))

    def _ask_runtime(self, *arguments: str) -> str:
        command = ["ctr", f"--address={self.runtime_socket}", "--namespace=k8s.io"]
        return subprocess.check_output([*command, *arguments], text=True)

    @contextlib.contextmanager
    def kubelet_stopped(self) -> Iterator[None]:
        """Kills the kubelet, whose containers run on. Afterwards a new one is starting."""
        pipe = self._folder / "resume"
        os.mkfifo(pipe)
        os.kill(_listener_of(self.pod_resources / "kubelet.sock"), signal.SIGKILL)
        with pipe.open("w") as resume:  # It opens once the kubelet has ended.
            pipe.unlink()
            try:
                yield
            finally:
                resume.write("\n")

    def _write_files(self) -> None:
        cni_config = self._folder / "cni"
        for folder in (self.kubelet_folder, self.pod_logs, self.static_pods, cni_config):
            folder.mkdir(parents=True)
        (cni_config / "pods.conflist").write_text(json.dumps(CNI_CONFIG))
        (self._folder / "containerd.toml").write_text(
            CONTAINERD_CONFIG.format(
                socket=self.runtime_socket,
                sandbox_image=images.SANDBOX_IMAGE,
                cni_programs=_cni_programs(),
                cni_config=cni_config,
            )
        )
        paths = {
            "containerRuntimeEndpoint": f"unix://{self.runtime_socket}",
            "staticPodPath": str(self.static_pods),
        }
        (self._folder / "kubelet.json").write_text(json.dumps(KUBELET_CONFIG | paths))
        images.write_archive(self._folder / "images.tar", _static_busybox(), images.COMMANDS, {})

    def _start(self) -> Process:
        kubelet = [
            str(programs.kubelet()),
            f"--config={self._folder / 'kubelet.json'}",
            f"--kubeconfig={self.plane.kubeconfig}",
            f"--hostname-override={self.name}",
            f"--node-ip={NODE_ADDRESS}",
        ]
        command = ["unshare", *NAMESPACES, "bash", str(INIT_SCRIPT), str(self._folder), *kubelet]
        return Process(command, self._folder / "node.log")

    def _is_ready(self) -> bool:
        return any(
            (condition["type"], condition["status"]) == ("Ready", "True")
            for node in self.plane.api.items(NODES, fieldSelector=f"metadata.name={self.name}")
            for condition in node["status"].get("conditions", [])
        )

    def _remove_pods(self) -> None:
        """A container that is killed with the node would leave its empty cgroups on the host."""
        api = self.plane.api
        for namespace in {pod["metadata"]["namespace"] for pod in api.items(ALL_PODS)}:
            api.delete(f"/api/v1/namespaces/{namespace}/pods", grace_seconds=1)
        self.process.wait_until(lambda: not self.running_containers(), "the containers to end")

    def _first_process(self) -> int:
        return int((self._folder / "pid").read_text())

    def _end_processes(self) -> None:
        """`unshare` exits once the first process has, and that outlasts all the others."""
        with contextlib.suppress(ChildProcessError, FileNotFoundError, ProcessLookupError):
            self.process.check_alive()
            os.kill(self._first_process(), signal.SIGKILL)
            self.process.wait_for_exit()


def _listener_of(path: Path) -> int:
    """The id of the process, as this namespace knows it."""
    credentials = struct.Struct("iII")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    return int(credentials.unpack(peer)[0])


@contextlib.contextmanager
def _own_network() -> Iterator[None]:
    with Path("/proc/thread-self/ns/net").open("rb") as original:
        _check_call(_libc.unshare(CLONE_NEWNET))
        try:
            subprocess.run(["ip", "-batch", "-"], input=LINKS, text=True, check=True)
            yield
        finally:
            _check_call(_libc.setns(original.fileno(), CLONE_NEWNET))


def _check_call(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _check_machine() -> None:
    if os.geteuid() != 0:
        raise _unavailable("it needs root")
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        raise _unavailable(f"it needs {', '.join(missing)}")
    _cni_programs()
    _static_busybox()
    command = ["unshare", "--net", "--mount-proc", *NAMESPACES, "true"]
    trial = subprocess.run(command, capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        raise _unavailable(trial.stderr.strip())


def _cni_programs() -> Path:
    for folder in CNI_FOLDERS:
        if (folder / "bridge").exists():
            return folder
    raise _unavailable("it needs the CNI plugins")


def _static_busybox() -> Path:
    busybox = Path(shutil.which("busybox") or "busybox")
    if subprocess.run(["ldd", busybox], capture_output=True, check=False).returncode == 0:
        raise _unavailable(f"{busybox} is not linked statically")
    return busybox


def _unavailable(why: str) -> TierUnavailableError:
    return TierUnavailableError(
        f"the node tier cannot run: {why}. "
        "Run `make test-node` as root, on a machine that lets root make namespaces."
    )
