"""MIG instances that exist already, and those that the agent makes for the scheduler."""

from testbed.gpus import A100, T4
from testbed.manifests import GPU, gpu
from testbed.real_node import NODE_NAME

from .turns import admitted_pod, unstarted

VISIBLE = "NVIDIA_VISIBLE_DEVICES"
ON_DEMAND = "--operating-mode=mig"


def profiles_by_uuid(card):
    return {each.uuid: each.profile for each in card.instances()}


def test_single_offers_equal_instances_as_cards(cluster):
    card = cluster.gpus.add(A100, mig=True)
    instances = {card.add_instance("3g.20gb", start).uuid for start in (0, 4)}
    # An instance is no unit of gpushare's, whatever the node is to serve otherwise.
    cluster.start_agent("--mig-strategy=single", "--resource=aliyun.com/gpu-mem")
    cluster.wait_for_allocatable(2)
    cluster.wait_for_labels(
        {
            "gpu.product": "NVIDIA-A100-SXM4-40GB-MIG-3g.20gb",
            "gpu.count": "2",
            "gpu.memory": "20096",
            "gpu.slices.gi": "3",
            "gpu.multiprocessors": "42",
            "mig.strategy": "single",
        }
    )
    cluster.start()

    outfit = cluster.admit(admitted_pod("both", {GPU: 2}))
    assert (set(outfit.env[VISIBLE].split(",")), outfit.mounts) == (instances, {})


def test_mixed_offers_each_profile_beside_the_shared_cards(cluster):
    card, plain = cluster.gpus.add(A100, mig=True), cluster.gpus.add(T4)
    large = card.add_instance("3g.20gb", 4)
    card.add_instance("1g.5gb", 0)
    card.add_instance("1g.5gb+me", 1)
    cluster.start_agent("--mig-strategy=mixed")
    for profile in ("3g.20gb", "1g.5gb", "1g.5gb.me"):
        cluster.wait_for_allocatable(1, f"nvidia.com/mig-{profile}")
    cluster.wait_for_allocatable(10)
    cluster.wait_for_labels(
        {"mig-3g.20gb.count": "1", "mig-1g.5gb.me.memory": "4864", "gpu.slices.gi": None}
    )
    cluster.start()

    cluster.create(admitted_pod("large", {"nvidia.com/mig-3g.20gb": 1}))
    assert cluster.admit(admitted_pod("slice", gpu(1000))).env[VISIBLE] == plain.uuid
    assert cluster.outfits("large")["main-0"].env == {VISIBLE: large.uuid}


def test_instances_live_as_long_as_their_pods(cluster):
    card = cluster.gpus.add(A100, mig=True)
    card.add_instance("7g.40gb", 0)  # Nobody's, and in the way.
    agent = cluster.start_agent(ON_DEMAND)
    cluster.wait_for_allocatable(7)
    cluster.start()

    init = [unstarted("init", gpu(9000))]
    cluster.create(admitted_pod("several", gpu(4000), gpu(9000), initContainers=init))
    lone = cluster.admit(admitted_pod("lone", gpu(4000)))
    given = {name: each.env[VISIBLE] for name, each in cluster.outfits("several").items()}
    made = profiles_by_uuid(card)
    assert (list(lone.env), lone.mounts, made[lone.env[VISIBLE]]) == ([VISIBLE], {}, "1g.5gb")
    assert {name: made[uuid] for name, uuid in given.items()} == {
        "init": "1g.10gb",
        "main-0": "1g.5gb",
        "main-1": "1g.10gb",
    }
    assert set(made) == {*given.values(), lone.env[VISIBLE]}
    infos = [dict(each.labels) for each in agent.scrape() if each.name == "hami_mig_device_info"]
    assert {
        each["container"]: each["mig_uuid"] for each in infos if each["pod"] == "several"
    } == given

    # The lone pod's instance is still in use when its pod goes, while no agent runs.
    [busy] = (each for each in card.instances() if each.uuid == lone.env[VISIBLE])
    card.set_busy(busy)
    cluster.kill(agent)
    cluster.delete_pod("lone")
    agent = cluster.start_agent(ON_DEMAND)
    cluster.until(lambda: "trying again" in agent.log(), "the busy instance to be noticed")
    assert profiles_by_uuid(card) == made
    card.set_busy(busy, busy=False)
    cluster.until_equal(lambda: set(profiles_by_uuid(card)), set(given.values()))

    cluster.remove_pod("several")
    cluster.until_equal(card.instances, [])


def test_single_offers_nothing_from_unequal_instances(cluster):
    card = cluster.gpus.add(A100, mig=True)
    card.add_instance("3g.20gb", 4)
    card.add_instance("1g.5gb", 0)
    cluster.start_agent("--mig-strategy=single", "--standalone")
    cluster.wait_for_labels({"gpu.product": "NVIDIA-A100-SXM4-40GB-MIG-INVALID"})
    assert "use the strategy mixed" in cluster.wait_for_event(NODE_NAME, "CannotServe")["message"]
    cluster.wait_for_allocatable(0)
