"""What the limiter costs, and how well a compute share holds, on the stand-in driver."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.report import Goal, Verdict
from bench.workloads import WrongResultError
from testbed.gpus import MIB, Gpus
from testbed.limiter import SUCCESS, Container, Contention, Policy, Slice, Tenant, driver_env

NAME = "limiter"
MEMORY_MIB = 4000
CALLS = 20_000  # In a batch, which is short enough for some to run undisturbed.
BATCHES = 100
LIVE_ALLOCATIONS = 100_000
PERCENTS = (25, 50, 75)
NEIGHBOURS_PERCENTS = (25, 50)
KERNELS_US = (50, 50_000)
WARM_UP_US, MEASURED_US = 1_000_000, 4_000_000

LAUNCH_GOAL = Goal("the time added to a launch", 100, unit=" ns", baseline="")
ALLOCATION_GOAL = Goal(
    "the time added to an allocation and its free", 1000, unit=" ns", baseline=""
)
# No slower, but for noise.
CROWDED_GOAL = Goal(
    "that time", 1.25, baseline=f" as long with {LIVE_ALLOCATIONS} live allocations"
)
SHARE_GOAL = Goal("the worst share", 3, unit=" points", baseline=" from its cap")


class Machine:
    def __init__(self, folder: Path) -> None:
        gpus = Gpus(folder / "gpus")
        self._uuid = gpus.add().uuid
        self._env = driver_env(gpus)
        self._roots = (folder / str(number) for number in itertools.count())

    def container(self, percent: int, policy: Policy) -> Container:
        return Container(next(self._roots), Slice(self._uuid, MEMORY_MIB, percent), policy=policy)

    @contextlib.contextmanager
    def tenant(self, container: Container | None) -> Iterator[Tenant]:
        with Tenant(self._env | (container.env if container else {})) as tenant:
            answer_ns(tenant)
            yield tenant


def answer_ns(tenant: Tenant) -> int:
    answer = tenant.receive()
    if answer.result != SUCCESS:
        raise WrongResultError(f"cuda-tenant got CUDA error {answer.result}")
    return answer.ns


def added_ns(bare: Tenant, limited: Tenant, *command: object) -> float:
    """For each call, between the fastest batches. The two take turns."""
    times: dict[Tenant, list[int]] = {bare: [], limited: []}
    for _, tenant in itertools.product(range(BATCHES), times):
        tenant.send(*command, CALLS)
        times[tenant].append(answer_ns(tenant))
    return (min(times[limited]) - min(times[bare])) / CALLS


def measure_costs(machine: Machine) -> list[Verdict]:
    free = machine.container(PERCENTS[0], Policy.DEFAULT)
    with (
        free.kept_told(Contention.ALONE),
        machine.tenant(None) as bare,
        machine.tenant(free) as limited,
    ):
        launch = added_ns(bare, limited, "launch", "kernel", 0)
        few = added_ns(bare, limited, "churn", "plain", MIB)
        for tenant in (bare, limited):
            if tenant.do("hoard", "plain", 1, LIVE_ALLOCATIONS) != LIVE_ALLOCATIONS:
                raise WrongResultError("an allocation within the limit was refused")
        many = added_ns(bare, limited, "churn", "plain", MIB)
    print(f"Added to a launch that is not held: {launch:.0f} ns")
    print(f"Added to an allocation and its free: {few:.0f} ns; {many:.0f} ns among many")
    figures = {LAUNCH_GOAL: launch, ALLOCATION_GOAL: max(few, many), CROWDED_GOAL: many / few}
    return [Verdict(NAME, goal, figure) for goal, figure in figures.items()]


def shares(machine: Machine, percents: Sequence[int], kernel_us: int) -> list[float]:
    """Of tenants on one card that launch without pause, once their savings are spent."""
    with contextlib.ExitStack() as stack:
        measured = []
        for percent in percents:
            tenant = stack.enter_context(machine.tenant(machine.container(percent, Policy.FORCE)))
            warm_up, count = (us * percent // 100 // kernel_us for us in (WARM_UP_US, MEASURED_US))
            # The last batch keeps it at work while the others finish.
            for batch in (warm_up, count, count):
                tenant.send("launch", "kernel", kernel_us * 1000, batch)
            measured.append((tenant, count * kernel_us * 1000))
        for tenant, _ in measured:
            answer_ns(tenant)
        return [100 * busy_ns / answer_ns(tenant) for tenant, busy_ns in measured]


def measure_shares(machine: Machine) -> Verdict:
    errors = []
    for kernel_us in KERNELS_US:
        for percents in (*((each,) for each in PERCENTS), NEIGHBOURS_PERCENTS):
            got = list(zip(percents, shares(machine, percents, kernel_us), strict=True))
            text = " beside ".join(f"{share:.1f}% (cap {percent}%)" for percent, share in got)
            print(f"Kernels of {kernel_us} us: {text}", flush=True)
            errors += [abs(share - percent) for percent, share in got if len(got) == 1]
    return Verdict(NAME, SHARE_GOAL, max(errors))


def measure() -> list[Verdict]:
    print("\nThe limiter, on a stand-in driver\n")
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        return [*measure_costs(machine), measure_shares(machine)]
