"""Small random clusters of queues and gangs, whose outcomes are recounted without allot's help.

Work arrives a job at a time, and whatever is evicted comes back as a controller would remake it.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from testbed import volcano

from .sharing import BY_CAPACITY, EVICTING_ACTIONS, Outcome, gpus, machine, queued

BATCHES = 4
CLUSTERS_PER_BATCH = 50
ARRIVALS = 2
ROUNDS_TO_SETTLE = 5  # A victim that comes back may rightly evict a lesser pod in its turn.
CONFS = [
    volcano.scheduler_conf(),
    volcano.scheduler_conf("allocate, preempt"),
    volcano.scheduler_conf("allocate, reclaim"),
    volcano.scheduler_conf(EVICTING_ACTIONS),
    volcano.scheduler_conf(EVICTING_ACTIONS, BY_CAPACITY),
]


@dataclass
class Queue:
    parent: str | None
    weight: int
    reclaimable: bool = True
    limits: dict = field(default_factory=dict)


@dataclass(eq=False)
class Job:
    name: str
    queue: str
    size: int
    minimum: int  # 0 for pods outside any gang.
    cards: int
    priority: int
    shielded: bool

    @property
    def pods(self):
        return [f"{self.name}-{index}" for index in range(self.size)]


def random_limits(rng):
    guarantee, deserved, capability = sorted(rng.randint(1, 6) for _ in range(3))
    limits = {"guarantee": min(guarantee, 2), "deserved": deserved, "capability": capability}
    return {name: count for name, count in limits.items() if rng.random() < 0.3}


class World:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.conf = rng.choice(CONFS)
        self.nodes = {f"n{index}": rng.choice([4, 4, 6]) for index in range(rng.randint(2, 3))}
        self.queues = {"x": Queue(None, rng.randint(1, 3), limits=random_limits(rng))}
        self.queues["x"].limits.pop("guarantee", None)
        for name in "abc":
            parent = rng.choice([None, None, "x"])
            self.queues[name] = Queue(
                parent, rng.randint(1, 3), rng.random() < 0.9, random_limits(rng)
            )
        self.jobs = []
        self.hosts = {}

    def add_job(self, queues, priorities):
        rng = self.rng
        size = rng.randint(1, 4)
        minimum = rng.choice([0, size, rng.randint(1, size)])
        asks = rng.choice([1, 1, 2, 3]), rng.choice(priorities), rng.random() < 0.1
        self.jobs.append(Job(f"j{len(self.jobs)}", rng.choice(queues), size, minimum, *asks))

    def manifests(self):
        yield from (machine(count, name) for name, count in self.nodes.items())
        for name, each in self.queues.items():
            spec = {"parent": each.parent, "weight": each.weight, "reclaimable": each.reclaimable}
            yield volcano.queue(name, **spec, **{k: gpus(v) for k, v in each.limits.items()})
        for job in self.jobs:
            notes = {volcano.PREEMPTABLE: str(not job.shielded).lower()}
            if job.minimum:
                notes[volcano.GROUP_NAME] = job.name
                yield volcano.pod_group(job.name, job.minimum, queue=job.queue)
            for name in job.pods:
                spec = {"priority": job.priority, "nodeName": self.hosts.get(name)}
                yield queued(name, job.queue, gpus(job.cards), annotations=notes, **spec)

    def step(self):
        """Schedule once and check the outcome. Returns who was evicted."""
        outcome = Outcome(*self.manifests(), conf=self.conf)
        before = self.hosts
        self.hosts = {
            name: outcome.pods[name]["node"] for name in outcome.named("placed", "running")
        }
        assert self.breaches(self.hosts) == []
        for job in self.jobs:
            assert not 0 < sum(name in self.hosts for name in job.pods) < job.minimum, job
            for name in outcome.evicted.intersection(job.pods):
                self.check_victim(job, outcome.reason(name).rpartition("/")[2], before)
        # Room that is held for a gang looks free here, but is not.
        if not any("; room is held" in outcome.reason(name) for name in outcome.named("waiting")):
            self.check_need(outcome.evicted & before.keys(), before)
        return outcome.evicted

    # The recount

    def job_of(self, pod):
        return next(job for job in self.jobs if pod in job.pods)

    def use(self, hosts):
        """Cards by node and by queue."""
        used = Counter()
        for pod, host in hosts.items():
            job = self.job_of(pod)
            for key in filter(None, (host, job.queue, self.queues[job.queue].parent)):
                used[key] += job.cards
        return used

    def breaches(self, hosts):
        used = self.use(hosts)
        limits = {name: each.limits.get("capability") for name, each in self.queues.items()}
        found = [key for key, most in (self.nodes | limits).items() if most and used[key] > most]
        spoken_for = sum(max(used[q], self.queues[q].limits.get("guarantee", 0)) for q in "abc")
        return found + ["guarantees"] * (spoken_for > sum(self.nodes.values()))

    def check_victim(self, victim, beneficiary, before):
        gainer = self.job_of(beneficiary)
        home = self.queues[victim.queue]
        crosses = gainer.queue != victim.queue
        may_preempt = not gainer.minimum or ("preempt" in self.conf and not crosses)
        by_priority = may_preempt and gainer.priority > victim.priority
        assert by_priority or (crosses and "reclaim" in self.conf and home.reclaimable), victim
        assert not victim.shielded
        if crosses:
            owed = min(home.limits.get("guarantee", 0), self.use(before)[victim.queue])
            assert self.use(self.hosts)[victim.queue] >= owed, f"the guarantee of {victim}"

    def check_need(self, victims, before):
        """The room that was cleared is in use: the victims could not all have stayed."""
        assert not victims or self.breaches(self.hosts | before), f"{victims} went for nothing"


def play(seed):
    """Returns how many pods were evicted."""
    world = World(seed)
    for _ in range(6):
        world.add_job("ab", [0, 0, 1])
    world.step()
    evictions = 0
    for _ in range(ARRIVALS):
        world.add_job("abcc", [0, 1, 2])
        rounds = 0
        while evicted := world.step():
            evictions += len(evicted)
            rounds += 1
            assert rounds < ROUNDS_TO_SETTLE, "evictions do not end"
    return evictions


@pytest.mark.parametrize("batch", range(BATCHES))
def test_evictions_keep_every_promise_and_come_to_an_end(batch):
    evictions = 0
    for seed in range(batch * CLUSTERS_PER_BATCH, (batch + 1) * CLUSTERS_PER_BATCH):
        print(f"seed {seed}")
        evictions += play(seed)

    assert evictions > CLUSTERS_PER_BATCH / 2
