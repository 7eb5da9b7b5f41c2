"""Runs allot on a real control plane with simulated GPU nodes, until Ctrl-C."""

import argparse
import contextlib
import os
import shlex
import sys
import time
from typing import NoReturn

from testbed import LOOPBACK, REPOSITORY, Json, programs
from testbed.allot import Allot, binary
from testbed.control_plane import ControlPlane, control_plane
from testbed.hami import Card, Encoding
from testbed.kubelet import SimulatedKubelet
from testbed.manifests import GPU, cards, node, shared_node
from testbed.processes import exit_on_signals

LIVENESS_POLL_SECONDS = 0.5
INSTRUCTIONS = """
The cluster is ready. In another terminal:

  export KUBECONFIG={kubeconfig}
  export PATH={kubectl_folder}:{allot_folder}:"$PATH"  # for kubectl and allot

Things to try:

  kubectl get nodes
  kubectl apply -f {examples}/slice.yaml
  kubectl describe pod slice  # its node, and its card in the annotations
  kubectl apply -f {examples}/inference.yaml
  kubectl scale deployment inference --replicas=100
  kubectl get pods -o wide
  allot top  # every card, with its tenants
  allot why deployment/inference  # why the rest wait
  allot dashboard  # the same in a browser
  curl -s http://{address}/metrics | grep allot_card_memory
  tail -f {log_file}

Ctrl-C stops the cluster and removes it."""


def simulated_nodes() -> list[Json]:
    a100 = cards("a100", 4, model="NVIDIA A100-SXM4-80GB", memory_mib=81920)
    t4 = cards("t4", 2, model="NVIDIA-Tesla T4", memory_mib=15360)
    mixed = [
        Card("GPU-mixed-0", model="NVIDIA L40S", memory_mib=46068),
        Card("GPU-mixed-1", model="NVIDIA A10", memory_mib=23028, numa=1),
    ]
    return [
        shared_node("a100", a100),
        shared_node("t4", t4, encoding=Encoding.SEVEN_FIELDS),
        shared_node("mixed", mixed, encoding=Encoding.NINE_FIELDS),
        node("stock-plugin", {GPU: 4}),
        node("cpu-only"),
    ]


def instructions(plane: ControlPlane, allot: Allot) -> str:
    return INSTRUCTIONS.format(
        kubeconfig=shlex.quote(str(plane.kubeconfig)),
        kubectl_folder=shlex.quote(str(programs.kubernetes()["kubectl"].parent)),
        allot_folder=shlex.quote(str(binary().parent)),
        examples=shlex.quote(os.path.relpath(REPOSITORY / "examples" / "pods")),
        address=f"{LOOPBACK}:{allot.port}",
        log_file=shlex.quote(str(allot.log_file)),
    )


def run() -> NoReturn:
    binary()  # Say that it is missing before anything slow.
    print("Starting etcd, kube-apiserver, kube-controller-manager and allot...", flush=True)
    with (
        control_plane() as plane,
        SimulatedKubelet(plane.api),
        Allot(plane.folder / "allot.log", "--kubeconfig", plane.kubeconfig) as allot,
    ):
        plane.api.create_all(simulated_nodes())
        controller_manager = plane.start_controller_manager()
        allot.wait_until_ready()
        print(instructions(plane, allot), flush=True)
        while True:
            for process in (plane.apiserver, controller_manager, allot):
                process.check_alive()
            time.sleep(LIVENESS_POLL_SECONDS)


def main() -> None:
    argparse.ArgumentParser(prog="python3 -m testbed.cluster", description=__doc__).parse_args()
    exit_on_signals()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            run()
    except (programs.TierUnavailableError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
