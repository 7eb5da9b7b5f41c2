"""The real kube-scheduler places pods, with allot where HAMi's extender was."""

from collections import Counter

import pytest

from testbed import hami, rights
from testbed.hami_plugin import SimulatedHamiPlugin
from testbed.kubelet import SimulatedKubelet
from testbed.manifests import cards, gpu, shared_node

from .guests import (
    GUEST_SCHEDULER,
    as_hami_configures,
    forbidden_writes,
    guest,
    hami_chart,
    in_background,
    link_named,
    running,
    submit,
)
from .locks import plugin_node
from .scenario import card_ids, scheduled_condition


def start_as_hami(cluster, proxy, *more_flags):
    flags, client = hami_chart(cluster)
    allot = cluster.start(
        *flags,
        *more_flags,
        program=link_named(cluster, "scheduler"),
        user=cluster.user_of(rights.HAMI),
        via=proxy,
    )
    return allot, client


@pytest.mark.parametrize("node_cache", [True, False], ids=["names", "whole nodes"])
def test_kube_scheduler_fills_the_cards_that_running_pods_have_left(cluster, proxy, node_cache):
    cluster.create(plugin_node("a"), plugin_node("b", 2), running("old", "a", 8000))
    _, client = start_as_hami(cluster, proxy)
    cluster.start_kube_scheduler(
        GUEST_SCHEDULER, as_hami_configures(client, nodeCacheCapable=node_cache)
    )

    with SimulatedHamiPlugin(cluster.api) as plugin:
        cluster.api.create_all(guest(f"half-{index}", gpu(8000)) for index in range(5))
        cluster.until_equal(lambda: len(plugin.served), 5)
        cluster.refuse(guest("extra", gpu(8000)), "2 CardInsufficientMemory")
        tenants = Counter(card for bound in cluster.bound_pods() for card in card_ids(bound))
        assert tenants == {"GPU-a-0": 2, "GPU-b-0": 2, "GPU-b-1": 2}

        cluster.delete_pod("old")
        assert card_ids(cluster.wait_until_bound("extra")) == ["GPU-a-0"]

    cluster.wait_for_event("extra", "Scheduled")
    assert plugin.mix_ups + forbidden_writes(proxy) == []


def test_kube_scheduler_retries_a_pod_when_abandoned_room_expires(cluster, proxy):
    """No object changes then, so only the nudge can make it."""
    cluster.create(shared_node("n"))
    _, client = start_as_hami(cluster, proxy, "--reservation-timeout=1s")
    abandoned = submit(cluster, "abandoned", gpu(10000), nodeSelector={"no": "where"})
    cluster.start_kube_scheduler(GUEST_SCHEDULER, as_hami_configures(client))
    cluster.wait_until_refused("abandoned")

    def keep_room_until_rival_is_tried():
        client.filter(abandoned, "n")
        return scheduled_condition(cluster.pod("rival"))

    client.filter(abandoned, "n")
    cluster.create(guest("rival", gpu(10000)))
    cluster.until(keep_room_until_rival_is_tried, "the rival to be tried")

    cluster.wait_until_bound("rival")
    assert forbidden_writes(proxy) == []


def test_kube_scheduler_evicts_the_further_victim_that_frees_the_card(cluster, proxy):
    cluster.create(
        shared_node("n"),
        guest("on-cpus", {"cpu": 60}, nodeName="n"),
        running("on-card", "n", 9000),
        running("bystander", "n", 1000),
    )
    _, client = start_as_hami(cluster, proxy)
    extender = as_hami_configures(client, preemptVerb="preempt", prioritizeVerb="prioritize")
    cluster.start_kube_scheduler(GUEST_SCHEDULER, extender)
    preempting = cluster.priority_class(10, "PreemptLowerPriority")

    with SimulatedKubelet(cluster.api):
        cluster.place(guest("urgent", gpu(10000) | {"cpu": 10}, priorityClassName=preempting))

    assert {each["metadata"]["name"] for each in cluster.bound_pods()} == {"urgent", "bystander"}


def test_stream_of_pods_is_placed_while_inventories_change_and_metrics_are_read(cluster, proxy):
    """The closing checks replay every bind against the inventory of its moment."""
    names = [f"n{index}" for index in range(4)]
    inventories = {name: cards(name, 8, memory_mib=81920) for name in names}

    def registration(name):
        return {
            hami.INVENTORY: hami.encode_inventory(inventories[name], hami.Encoding.SEVEN_FIELDS)
        }

    cluster.create(*(plugin_node(name, 8, annotations=registration(name)) for name in names))
    allot, client = start_as_hami(cluster, proxy)
    cluster.start_kube_scheduler(GUEST_SCHEDULER, as_hami_configures(client))
    stream = [guest(f"pair-{index}", gpu(65536), gpu(65536)) for index in range(12)]
    stream += [guest(f"small-{index}", gpu(2048)) for index in range(24)]

    def rewrite_and_scrape():
        for name, inventory in inventories.items():
            inventory.append(inventory.pop(0))
            cluster.annotate_node(name, registration(name))
        allot.scrape()
        return len(plugin.served) == len(stream)

    with SimulatedHamiPlugin(cluster.api) as plugin:
        creating = in_background(cluster.api.create_all, stream)
        cluster.until(rewrite_and_scrape, "every pod to be served")
        creating.result()

    for bound in cluster.bound_pods():
        assert len(set(card_ids(bound))) == len(bound["spec"]["containers"])
    assert plugin.mix_ups == []
