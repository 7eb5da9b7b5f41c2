"""Running `allot simulate` on queues and gangs, with a configuration of Volcano's."""

import json
import tempfile
from collections import Counter

from testbed import volcano
from testbed.manifests import GPU, node, pod

from .running import allot, as_text

PREEMPT = volcano.scheduler_conf("enqueue, allocate, preempt")
RECLAIM = volcano.scheduler_conf("enqueue, allocate, reclaim")
EVICTING_ACTIONS = "enqueue, allocate, preempt, reclaim"
BOTH = volcano.scheduler_conf(EVICTING_ACTIONS)
BY_CAPACITY = (*volcano.DEFAULT_PLUGINS[:-1], "capacity")


def run(*manifests, conf=None, flags=(), status=0):
    """Returns its standard output and standard error."""
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as file:
        if conf is not None:
            file.write(conf)
            file.flush()
            flags = (*flags, "--scheduler-conf", file.name)
        return allot("simulate", *flags, "-", stdin=as_text(*manifests), status=status)


class Outcome:
    def __init__(self, *manifests, flags=(), **options):
        output, self.errors = run(*manifests, flags=("-o", "json", *flags), **options)
        self.pods, self.queues, self.gangs = (
            {each["name"]: each for each in json.loads(output)[key]}
            for key in ("pods", "queues", "gangs")
        )

    def named(self, *states):
        return {name for name, each in self.pods.items() if each["state"] in states}

    @property
    def placed(self):
        return self.named("placed")

    @property
    def evicted(self):
        return self.named("preempted")

    @property
    def sizes(self):
        """How many of the pods <stem>-<index> have a node in the end, by stem."""
        return Counter(name.rpartition("-")[0] for name in self.named("placed", "running"))

    def reason(self, name):
        return self.pods[name]["reason"]

    def deserved(self, *names):
        return [self.queues[name]["deserved"].get(GPU, "0") for name in names]


def gpus(count):
    return {GPU: count}


def machine(count, name="n", **options):
    return node(name, gpus(count), **options)


def queued(name, queue, *limits, annotations=None, **options):
    """A pod outside any gang, of one card unless told otherwise."""
    annotations = {volcano.QUEUE_NAME: queue, **(annotations or {})}
    return pod(name, *(limits or [gpus(1)]), annotations=annotations, **options)


def several(queue, count, *limits, stem=None, **options):
    """Such pods, named <stem>-0, <stem>-1 and so on. The usual stem is the queue's name."""
    return [queued(f"{stem or queue}-{index}", queue, *limits, **options) for index in range(count)]


def team(name, size, *limits, priority=0, on=None, **group_options):
    """A gang, of one card a pod unless told otherwise. With `on`, it runs on that node."""
    pod_options = {"priority": priority} | ({"nodeName": on} if on else {})
    return volcano.gang(
        name, size, *(limits or [gpus(1)]), pod_options=pod_options, **group_options
    )
