"""One limit for each card, however the memory is asked for."""

import random

import pytest

from testbed.gpus import MIB, T4
from testbed.limiter import CONTEXT_MIB, OUT_OF_MEMORY, SUCCESS, Container, Slice
from testbed.waiting import wait_until

LIMIT_MIB = 4000
ROOM = (LIMIT_MIB - CONTEXT_MIB) * MIB
LARGE = 2048 * MIB  # One fits, and two do not.
INVALID_VALUE, NOT_INITIALIZED = 1, 3
BUFFER_ROUTES = (
    *("plain", "managed", "pitched", "array", "array-3d", "mipmap", "physical", "mapped"),
    *("retained", "ordered", "pooled", "captured", "memory-node", "any-node"),
)
MODULE_ROUTES = (
    *("module-file", "module-data", "module-options", "module-fat"),
    *("library-data", "library-file"),
)


@pytest.fixture
def container(machine):
    return machine.container(LIMIT_MIB, LIMIT_MIB)


@pytest.fixture
def tenant(machine, container):
    return machine.start(container.env)


@pytest.mark.parametrize("route", BUFFER_ROUTES + MODULE_ROUTES)
def test_every_route_is_charged_refused_and_refunded(machine, container, route, way):
    tenant = machine.start(container.env, way)
    handle = tenant.do("alloc", route, LARGE)
    usage = container.usage()
    assert (usage.module if route in MODULE_ROUTES else usage.buffer) == LARGE
    assert tenant.do("left") == ROOM - LARGE

    assert tenant.ask("alloc", route, 2 * LARGE).result == OUT_OF_MEMORY
    tenant.do("free", route, handle)
    tenant.do("sync")
    assert tenant.do("left") == ROOM
    assert machine.start({}).do("left") == (T4.memory_mib - 2 * CONTEXT_MIB) * MIB


def test_the_slice_can_be_filled_and_a_refusal_names_the_limit_once(tenant):
    assert tenant.do("total") == LIMIT_MIB * MIB
    tenant.do("alloc", "plain", ROOM)
    assert tenant.ask("alloc", "plain", MIB).result == OUT_OF_MEMORY
    assert tenant.finish() == [
        "allot: out of GPU memory: this container is limited to 4000 MiB on card 0, "
        "uses 4000 MiB, and asked for 1.0 MiB more"
    ]


@pytest.mark.parametrize("route", ["plain", "managed", "physical", "ordered"])
def test_a_size_that_would_wrap_is_refused(tenant, route):
    assert tenant.ask("alloc", route, 2**64 - 1).result == OUT_OF_MEMORY
    assert tenant.do("left") == ROOM


@pytest.mark.parametrize(("asked", "charged"), [(1, 512), (MIB, MIB), (MIB + 1, 2 * MIB)])
def test_sizes_are_rounded_as_the_driver_does(tenant, asked, charged):
    tenant.do("alloc", "plain", asked)
    assert tenant.do("left") == ROOM - charged


@pytest.mark.parametrize(("route", "size"), [("pitched", 22 * MIB), ("ordered", MIB)])
def test_padding_that_does_not_fit_is_refused(tenant, route, size):
    tenant.do("alloc", "plain", ROOM - 20 * MIB)
    assert tenant.ask("alloc", route, size).result == OUT_OF_MEMORY
    assert tenant.do("left") == 20 * MIB


def test_no_more_is_free_than_the_card_has(machine, tenant):
    neighbour = machine.start({})
    neighbour.do("alloc", "plain", neighbour.do("left") - MIB)
    assert tenant.do("left") == MIB
    assert tenant.ask("alloc", "plain", LARGE).result == OUT_OF_MEMORY
    neighbour.kill()
    assert tenant.do("left") == ROOM


@pytest.mark.parametrize("route", ["ordered", "captured"])
def test_idle_pools_make_way(tenant, route):
    handle = tenant.do("alloc", route, LARGE)
    if route == "ordered":
        tenant.do("free", route, handle)
    assert tenant.do("left") == ROOM - LARGE
    tenant.do("alloc", "plain", ROOM)


def test_a_pool_that_shrinks_unseen_is_refunded(container, tenant):
    tenant.do("free", "ordered", tenant.do("alloc", "ordered", LARGE))
    tenant.do("sync")
    wait_until(lambda: container.usage().buffer == 0, "the refund")


def test_a_free_returns_to_the_card_that_was_charged(container, tenant):
    tenant.do("churn", "ordered", 3 * MIB, 1000)
    handles = {route: tenant.do("alloc", route, 64 * MIB) for route in ("plain", "ordered")}
    tenant.do("use", "-", 1)
    for route, handle in handles.items():
        tenant.do("free", route, handle)
    tenant.do("sync")
    assert tenant.do("left") == ROOM
    assert container.usage(0).buffer == container.usage(1).buffer == 0


def test_physical_memory_needs_no_context(container, tenant):
    tenant.do("leave")
    handle = tenant.do("alloc", "physical", LARGE)
    assert tenant.ask("alloc", "physical", LARGE).result == OUT_OF_MEMORY
    tenant.do("free", "physical", handle)
    assert container.usage().buffer == 0


@pytest.mark.parametrize("route", ["plain", "ordered", "array", "physical", "module-data"])
def test_what_is_unknown_gets_the_drivers_own_error(tenant, route):
    assert tenant.ask("free", route, 12345).result == INVALID_VALUE
    assert tenant.do("left") == ROOM


def test_many_allocations_are_freed_in_any_order(tenant):
    handles = [tenant.do("alloc", "plain", 512 * (1 + size % 7)) for size in range(600)]
    random.Random(1).shuffle(handles)
    for handle in handles:
        tenant.do("free", "plain", handle)
    assert tenant.do("left") == ROOM


def test_a_context_is_charged_and_takes_its_memory_with_it(machine, container, way):
    tenant = machine.start(container.env, way)
    context = tenant.do("alloc", "context")
    assert container.usage().context == 2 * CONTEXT_MIB * MIB
    assert tenant.do("hoard", "plain", 4 * MIB, 1000) == (ROOM - CONTEXT_MIB * MIB) // (4 * MIB)
    assert tenant.ask("alloc", "context").result == OUT_OF_MEMORY
    tenant.do("free", "context", context)
    assert tenant.do("left") == ROOM


def test_the_primary_context_lasts_until_its_last_release(machine, container, way):
    tenant = machine.start(container.env, way)
    tenant.do("use", "-", 0)
    tenant.do("alloc", "plain", LARGE)
    tenant.do("release")
    assert tenant.do("left") == ROOM - LARGE
    tenant.do("release")
    assert container.usage()[:3] == (0, 0, 0)


def test_a_reset_frees_all_but_what_outlives_contexts(machine, container, way):
    tenant = machine.start(container.env, way)
    for route in ("plain", "array", "module-data", "physical", "ordered"):
        tenant.do("alloc", route, 64 * MIB)
    tenant.do("reset")
    assert container.usage()[:3] == (0, 0, 128 * MIB)


def test_a_slice_too_small_for_a_context_is_out_of_memory(machine):
    assert machine.spawn(machine.container(CONTEXT_MIB - 1).env).receive().result == OUT_OF_MEMORY


def test_cards_are_known_by_uuid_in_any_order(machine, tmp_path):
    first, second = (card.uuid for card in machine.cards)
    container = Container(tmp_path / "other", Slice(first, 1000), Slice(second, 2000))
    tenant = machine.start(container.env | {"CUDA_VISIBLE_DEVICES": "1,0"})
    assert tenant.do("total") == 2000 * MIB
    assert [container.usage(card).context for card in (0, 1)] == [0, CONTEXT_MIB * MIB]


def test_racing_processes_get_no_more_than_the_limit_together(machine, container):
    tenants = [machine.start(container.env) for _ in range(8)]
    for tenant in tenants:
        tenant.send("hoard", "plain", MIB // 16, 10**6)
    total = sum(tenant.receive().value for tenant in tenants) * MIB // 16
    assert total == (LIMIT_MIB - len(tenants) * CONTEXT_MIB) * MIB


def test_a_killed_process_is_not_counted_for_long(machine, container, tenant):
    victim = machine.start(container.env)
    victim.do("alloc", "plain", LARGE)
    victim.kill()
    wait_until(lambda: container.usage().buffer == 0, "the survivor's sweep")


def test_survivors_go_on_while_others_are_killed_at_random(machine):
    container = machine.container(15000)
    chance = random.Random(1)
    tenants = [machine.spawn(container.env) for _ in range(200)]
    assert {tenant.receive().result for tenant in tenants} == {SUCCESS}
    survivors, victims = tenants[:20], tenants[20:]
    while victims:
        batch, victims = victims[:6], victims[6:]
        for tenant in batch:
            tenant.send("churn", "plain", 2 * MIB, 10**12)
        for tenant in batch:
            chance.choice(survivors).do("churn", "plain", 2 * MIB, chance.randrange(300))
            tenant.kill()
    assert survivors[0].do("left") == (15000 - len(survivors) * CONTEXT_MIB) * MIB


def test_a_forked_child_neither_frees_nor_keeps_its_parents_charge(machine, container, tenant):
    handle = tenant.do("alloc", "plain", LARGE)
    assert tenant.ask("fork", "-", handle).result == NOT_INITIALIZED
    assert tenant.do("left") == ROOM - LARGE
    other = machine.start(container.env)
    tenant.kill()
    assert other.do("left") == ROOM


def test_a_usage_file_full_of_rubbish_is_started_afresh(machine, container):
    (container.root / "usage/usage").write_bytes(b"\xff" * MIB)
    assert machine.start(container.env).do("left") == ROOM


def test_without_a_usage_file_the_limit_holds_for_each_process(machine, container):
    (container.root / "usage").rmdir()
    tenant = machine.start(container.env)
    assert tenant.ask("alloc", "plain", 2 * LARGE).result == OUT_OF_MEMORY
    assert "the limits apply to this process alone" in tenant.finish()[0]
