"""Node locks under load. ALLOT_FULL_SIZE=1 asks for 2,000 pods on 100 nodes, and for minutes."""

import os
from collections import Counter

from testbed.hami_plugin import SimulatedHamiPlugin
from testbed.manifests import HOSTNAME_LABEL, gpu, pod
from testbed.volcano import gang

from .locks import NativeLocks, plugin_node
from .scenario import node_of
from .traffic import BINDS, pod_of

NODES, PODS = (100, 2000) if os.environ.get("ALLOT_FULL_SIZE") == "1" else (10, 100)
CARDS = 8
SLOW = "n0"


def wait_until_served(cluster, plugin, count):
    """For as long as the plugins keep getting pods."""
    while (served := len(plugin.served)) < count:
        cluster.until(lambda: len(plugin.served) > served, f"more than {served} pods to be served")


def test_a_gang_passes_one_lock_and_a_slow_node_delays_no_other(batch_cluster):
    cluster = batch_cluster
    cluster.create(plugin_node("eight", CARDS))
    proxy = cluster.start_proxy()
    with SimulatedHamiPlugin(cluster.api) as plugin:
        scheduler = cluster.start(via=proxy)

        members = cluster.place_gang(gang("g", CARDS, gpu()))

        wait_until_served(cluster, plugin, CARDS)
        assert set(members.values()) == {"eight"}
        bound = [pod_of(bind) for bind in proxy.seen(BINDS) if bind.status < 300]
        assert Counter(bound) == dict.fromkeys(members, 1)
        assert scheduler.metric("allot_binds_total", result="error") == 0

        cluster.stop(scheduler)
        cluster.api.create_all(plugin_node(f"n{index}", CARDS) for index in range(NODES))
        plugin.pause(SLOW)
        cluster.start()
        cluster.place(pod("stuck", gpu(1000), nodeSelector={HOSTNAME_LABEL: SLOW}))

        cluster.api.create_all(pod(f"small-{index}", gpu(1000)) for index in range(PODS))

        wait_until_served(cluster, plugin, CARDS + PODS)
        on_slow_node = [each for each in cluster.bound_pods() if node_of(each) == SLOW]
        assert [each["metadata"]["name"] for each in on_slow_node] == ["stuck"]
    assert plugin.mix_ups == []
    assert NativeLocks(cluster).binds_without_the_lock() == []
