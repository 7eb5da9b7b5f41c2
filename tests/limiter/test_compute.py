"""The share of a card's time.

A slow machine cannot fail these. That a launch is held shows in a wait that cannot be shorter, and
that it is not, in a hold that would outlast the test.
"""

import select
import time

import pytest

from testbed.limiter import SUCCESS, Contention, Policy, library
from testbed.waiting import wait_until

MS = 10**6
SAVINGS_NS = 100 * MS
# At 1%, each of these costs 20 s of waiting.
COSTLY_NS, COSTLY_COUNT = 200 * MS, 4


def answered(tenant, seconds=0):
    return bool(select.select([tenant.process.stdout], [], [], seconds)[0])


def assert_capped(tenant, kind="kernel"):
    """At 10%, the third kernel of 20 ms must wait until the first two are paid for."""
    answer = tenant.ask("launch", kind, 20 * MS, 3)
    assert answer.result == SUCCESS
    assert answer.ns >= 400 * MS - SAVINGS_NS


def assert_free(tenant):
    tenant.send("launch", "kernel", COSTLY_NS, COSTLY_COUNT)
    wait_until(lambda: answered(tenant), "launches that nothing should hold")
    assert tenant.receive().result == SUCCESS


def run_into_debt(container, tenant):
    """Leaves a launch waiting for 30 s, and then 30 more."""
    tenant.send("launch", "kernel", 300 * MS, 3)
    wait_until(lambda: container.usage().busy_ns, "the first kernel to be counted")
    assert not answered(tenant)


@pytest.mark.parametrize("kind", ["kernel", "extended", "cooperative", "graph"])
def test_every_launch_is_charged_its_time(machine, kind, way):
    container = machine.container(percent=10, policy=Policy.FORCE)
    tenant = machine.start(container.env, way)
    assert_capped(tenant, kind)
    wait_until(lambda: container.usage().busy_ns >= 59 * MS, "all three to be counted")


def test_processes_share_one_debt(machine):
    container = machine.container(percent=10, policy=Policy.FORCE)
    first, second = machine.start(container.env), machine.start(container.env)
    start_ns = time.monotonic_ns()
    first.do("launch", "kernel", 50 * MS, 1)
    wait_until(lambda: container.usage().busy_ns, "the kernel to be counted")
    second.do("launch", "kernel", 1, 1)
    assert time.monotonic_ns() - start_ns >= 500 * MS - SAVINGS_NS


@pytest.mark.parametrize("last_words", [["sync"], ["sync", "reset"], ["sync", "release"]])
def test_a_program_leaves_its_debt_to_the_next(machine, last_words):
    container = machine.container(percent=1, policy=Policy.FORCE)
    first = machine.start(container.env)
    start_ns = time.monotonic_ns()
    first.do("launch", "kernel", 5 * MS, 1)
    for word in last_words:
        first.do(word)
    first.finish()
    machine.start(container.env).do("launch", "kernel", 1, 1)
    assert time.monotonic_ns() - start_ns >= 499 * MS - SAVINGS_NS


def test_kernels_known_to_take_over_a_second_do_not_pile_up_unpaid(machine):
    container = machine.container(percent=99, policy=Policy.FORCE)
    tenant = machine.start(container.env)
    tenant.do("launch", "kernel", 1200 * MS, 1)
    wait_until(lambda: container.usage().busy_ns, "the first kernel to be counted")
    assert tenant.ask("launch", "kernel", 1200 * MS, 2).ns >= 1200 * MS


def test_time_in_which_two_processes_ran_counts_once(machine):
    container = machine.container(percent=99, policy=Policy.FORCE)
    tenants = [machine.start(container.env) for _ in range(2)]
    start_ns = time.monotonic_ns()
    for tenant in tenants:
        tenant.do("launch", "kernel", 200 * MS, 1)
    wait_until(lambda: container.usage().busy_ns >= 300 * MS, "both kernels to be counted")
    assert container.usage().busy_ns <= time.monotonic_ns() - start_ns


def test_a_tenant_that_is_alone_uses_idle_time_and_is_still_measured(machine):
    container = machine.container(percent=1)
    with container.kept_told(Contention.ALONE):
        start_ns = time.monotonic_ns()
        assert_free(machine.start(container.env))
        assert container.usage().last_launch_ns >= start_ns
        wait_until(lambda: container.usage().busy_ns >= COSTLY_NS * 0.99, "a kernel's time")


@pytest.mark.parametrize(
    "news",
    [
        pytest.param(lambda container: None, id="no-agent"),
        pytest.param(lambda container: container.tell(Contention.CONTENDED), id="contended"),
        pytest.param(lambda container: container.tell(Contention.ALONE, age_seconds=4), id="stale"),
    ],
)
def test_the_share_binds_unless_the_agent_says_otherwise(machine, news):
    container = machine.container(percent=10)
    news(container)
    assert_capped(machine.start(container.env))


def test_a_forced_share_binds_even_alone(machine):
    container = machine.container(percent=10, policy=Policy.FORCE)
    with container.kept_told(Contention.ALONE):
        assert_capped(machine.start(container.env))


def test_a_disabled_share_holds_nothing(machine):
    container = machine.container(percent=1, policy=Policy.DISABLE)
    with container.kept_told(Contention.OUTRANKED):
        assert_free(machine.start(container.env))


def test_a_held_launch_goes_when_the_neighbour_leaves(machine):
    container = machine.container(percent=1)
    tenant = machine.start(container.env)
    run_into_debt(container, tenant)
    before_ns = time.monotonic_ns()
    wait_until(lambda: container.usage().last_launch_ns > before_ns, "it to say that it waits")
    with container.kept_told(Contention.ALONE):
        wait_until(lambda: answered(tenant), "the launches to go")


def test_a_lower_priority_waits_but_not_for_ever(machine):
    container = machine.container()
    with container.kept_told(Contention.OUTRANKED):
        assert machine.start(container.env).ask("launch", "kernel", 1, 1).ns >= 1000 * MS


def test_hamis_variable_caps_without_a_file(machine, tmp_path):
    env = {"LD_PRELOAD": str(library()), "CUDA_DEVICE_MEMORY_SHARED_CACHE": str(tmp_path / "usage")}
    assert_capped(machine.start(env | {"CUDA_DEVICE_SM_LIMIT": "10"}))
    disabled = {"CUDA_DEVICE_SM_LIMIT": "1", "GPU_CORE_UTILIZATION_POLICY": "DISABLE"}
    assert_free(machine.start(env | disabled))


def test_a_global_capture_survives_all_that_the_limiter_does_meanwhile(machine):
    container = machine.container(4000, percent=50, policy=Policy.FORCE)
    tenant = machine.start(container.env)
    tenant.do("capture")
    tenant.do("churn", "ordered", 2**31, 1)
    tenant.do("alloc", "module-data", 1024)
    tenant.do("alloc", "physical", 2**31)  # Only after the pool is trimmed.
    tenant.do("launch", "kernel", 20 * MS, 3)
    wait_until(lambda: container.usage().busy_ns >= 59 * MS, "the watcher to count the last")
    tenant.do("end")


@pytest.mark.parametrize("route", ["context", "green-context", None])
def test_a_context_may_end_while_its_kernels_are_timed(machine, route):
    container = machine.container(percent=99, policy=Policy.FORCE)
    tenant = machine.start(container.env)
    handle = route and tenant.do("alloc", route)
    tenant.do("launch", "kernel", 100 * MS, 1)
    tenant.do(*(("free", route, handle) if route else ("reset",)))
    tenant.do("use", "-", 0)
    tenant.do("launch", "kernel", MS, 1)
    wait_until(lambda: container.usage().busy_ns, "the next context's kernel to be counted")
    assert tenant.finish() == []
