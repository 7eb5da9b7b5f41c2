"""Loads a large cluster from a file, with load_dump.c and then with `allot simulate`."""

import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench import report, running_pod, usage
from bench.report import Goal, Verdict
from bench.workloads import CARD_MEMORY_MIB, CARDS_PER_NODE, WrongResultError
from testbed import Json
from testbed.allot import binary
from testbed.manifests import cards, gpu, shared_node

NAME = "dump"
PROGRAM = "load-dump"
PODS_PER_NODE = 30
PODS_PER_JOB = 10
NAMESPACES = 50
JOBS_PER_JOB_WITH_CARDS = 2  # So each card has about two tenants.
SLICE_MIB = CARD_MEMORY_MIB // 4
SIZES = ({"cpu": "1", "memory": "4Gi"}, {"cpu": "2", "memory": "12Gi"}, {"cpu": "500m"})
FIRST_VERSION = 100_000_000
BYTES_PER_MIB = 1 << 20
KUBECTL_INDENT = 4
POLL_SECONDS = 0.01
LAYOUTS = {"Compact": None, "Indented, as by kubectl": KUBECTL_INDENT}

HEADINGS = ("The file", "Size", "Loaded in", "Memory a pod", "All of simulate", "Its peak memory")
TIME_GOAL = Goal("the slower load", 5, unit=" s", baseline="")
MEMORY_GOAL = Goal("memory a pod", 1024, unit=" bytes", baseline="")


@dataclass(frozen=True)
class Result:
    file_mib: float
    seconds: float
    bytes_per_pod: float
    simulate_seconds: float
    simulate_peak_mib: float


def _node_name(index: int) -> str:
    return f"gpu-node-{index:05}.example.com"


def _uid(kind: str, index: int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{kind} {index}"))


def _card_id(node: int, index: int) -> str:
    return f"GPU-{_uid('card', node * CARDS_PER_NODE + index)}"


def _node(index: int) -> Json:
    name = _node_name(index)
    inventory = cards(name, CARDS_PER_NODE, memory_mib=CARD_MEMORY_MIB)
    return shared_node(name, [replace(c, id=_card_id(index, i)) for i, c in enumerate(inventory)])


def _encode(manifest: Json, indent: int | None) -> str:
    """As an item of a List."""
    if not indent:
        return json.dumps(manifest, sort_keys=True, separators=(",", ":"))
    return textwrap.indent(json.dumps(manifest, sort_keys=True, indent=indent), " " * 2 * indent)


def _templates(indent: int | None) -> Iterator[list[str]]:
    """Each in pieces, of which every second is the name of a blank."""
    record = f"@card@,NVIDIA,{SLICE_MIB},0:;"
    for size, number in itertools.product(SIZES, range(JOBS_PER_JOB_WITH_CARDS)):
        limits = size if number else {**size, **gpu(SLICE_MIB)}
        text = _encode(running_pod.template(limits, None if number else record), indent)
        yield running_pod.BLANK.split(text)


def _pods(count: int, nodes: int, indent: int | None) -> Iterator[str]:
    templates = list(_templates(indent))
    tenants = itertools.count()
    for number in range(count):
        job, index = divmod(number, PODS_PER_JOB)
        pieces = templates[job % len(templates)].copy()
        card, node = divmod(next(tenants) if "card" in pieces else number, nodes)
        blanks = {
            "namespace": f"team-{job % NAMESPACES}",
            "job": f"fine-tuning-{job:06}",
            "job_uid": _uid("job", job),
            "index": str(index),
            "uid": _uid("pod", number),
            "version": str(FIRST_VERSION + number),
            "node": _node_name(node),
            "card": _card_id(node, card % CARDS_PER_NODE),
        }
        pieces[1::2] = [blanks[name] for name in pieces[1::2]]
        yield "".join(pieces)


def _write_list(file: Path, items: Iterator[str]) -> None:
    """In kubectl's order, which has the kind last."""
    with file.open("w") as out:
        out.write(f'{{"apiVersion": "v1", "items": [\n{next(items)}')
        out.writelines(f",\n{item}" for item in items)
        out.write('\n], "kind": "List", "metadata": {"resourceVersion": ""}}\n')


def _simulate(*files: Path) -> tuple[float, float]:
    """Its time, and its peak memory in MiB. wait4() would count this process's into that."""
    start, peak_mib = time.monotonic(), 0.0
    command: list[str | Path] = [binary(), "simulate", "-o", "json", *files]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with contextlib.suppress(KeyError, OSError):  # It has just ended.
                peak_mib = usage.peak_memory_mib(child.pid)
            time.sleep(POLL_SECONDS)
    if child.returncode:
        raise WrongResultError(f"{NAME}: allot simulate failed")
    return time.monotonic() - start, peak_mib


def _load(nodes_file: Path, pods_file: Path, pods: int) -> tuple[float, float]:
    """Its time, and its bytes a pod. `make bench` builds the program beside allot."""
    command = [binary().with_name(PROGRAM), nodes_file, pods_file]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise WrongResultError(
            answer.stderr.strip() or f"{PROGRAM} exited with {answer.returncode}"
        )
    figures = json.loads(answer.stdout)
    if figures["booked_pods"] != pods:
        raise WrongResultError(f"{NAME}: {figures['booked_pods']} of {pods} pods were booked")
    return figures["milliseconds"] / usage.MILLISECONDS_PER_SECOND, figures["pod_bytes"] / pods


def run(pods: int, runs: int) -> dict[str, Result]:
    """By the file's layout. The figures of loading are medians."""
    nodes = -(-pods // PODS_PER_NODE)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        nodes_file, pods_file = Path(folder, "nodes.json"), Path(folder, "pods.json")
        for layout, indent in LAYOUTS.items():
            print(f"Writing {pods} pods for {NAME}: {layout}", file=sys.stderr)
            _write_list(nodes_file, (_encode(_node(index), indent) for index in range(nodes)))
            _write_list(pods_file, _pods(pods, nodes, indent))
            simulated = _simulate(nodes_file, pods_file)
            loads = (_load(nodes_file, pods_file, pods) for _ in range(runs))
            seconds, bytes_per_pod = map(statistics.median, zip(*loads, strict=True))
            file_mib = pods_file.stat().st_size / BYTES_PER_MIB
            results[layout] = Result(file_mib, seconds, bytes_per_pod, *simulated)
    return results


def _cells(layout: str, result: Result) -> list[str]:
    return [
        layout,
        f"{result.file_mib:,.0f} MiB",
        f"{result.seconds:.1f} s",
        f"{result.bytes_per_pod:,.0f} bytes",
        f"{result.simulate_seconds:.1f} s",
        f"{result.simulate_peak_mib:.0f} MiB",
    ]


def measure(pods: int, runs: int) -> list[Verdict]:
    results = run(pods, runs)
    table = report.aligned([HEADINGS, *itertools.starmap(_cells, results.items())])
    print(f"\nA dump of {pods:,} pods\n\n{table}\n", flush=True)
    return [
        Verdict(NAME, TIME_GOAL, max(each.seconds for each in results.values())),
        Verdict(NAME, MEMORY_GOAL, max(each.bytes_per_pod for each in results.values())),
    ]
