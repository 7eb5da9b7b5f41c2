"""What the agent offers the kubelet in each dialect, and how it hands cards over."""

import json

from testbed.gpus import A100, T4
from testbed.manifests import GPU, gpu, pod
from testbed.real_node import NODE_NAME, shell

from .turns import admitted_pod

VISIBLE = "NVIDIA_VISIBLE_DEVICES"
PRELOAD = "/etc/ld.so.preload"
UNITS = "aliyun.com/gpu-mem"
GIB = 1024


def bound_pod(name, limits):
    return admitted_pod(name, limits, nodeName=NODE_NAME)


def cards_in(outfit):
    return set(outfit.env[VISIBLE].split(","))


def test_standalone_hands_out_whole_cards_that_are_linked(cluster):
    first, second, third, fourth = (cluster.gpus.add(A100) for _ in range(4))
    second.link(fourth, 4)
    cluster.start_agent("--standalone")
    cluster.wait_for_allocatable(4)

    linked = cluster.admit(bound_pod("linked", gpu(count=2)))
    assert linked.env == {VISIBLE: linked.env[VISIBLE]}
    assert (cards_in(linked), linked.mounts) == ({second.uuid, fourth.uuid}, {})
    assert cards_in(cluster.admit(bound_pod("rest", gpu(count=2)))) == {first.uuid, third.uuid}
    assert not any("hami.io" in key for key in cluster.own_node()["metadata"]["annotations"])


def test_replicas_spread_over_cards_and_are_asked_for_one_at_a_time(cluster):
    cards = {cluster.gpus.add(T4).uuid for _ in range(2)}
    slicing = {"renameByDefault": True, "failRequestsGreaterThanOne": True}
    slicing["resources"] = [{"name": GPU, "replicas": 3}]
    config = cluster.folder / "config.yaml"
    config.write_text(json.dumps({"version": "v1", "sharing": {"timeSlicing": slicing}}))
    shared = f"{GPU}.shared"
    cluster.start_agent("--standalone", f"--config-file={config}")
    cluster.wait_for_allocatable(6, shared)
    cluster.wait_for_labels(
        {"gpu.product": "Tesla-T4", "gpu.replicas": "3", "gpu.sharing-strategy": "time-slicing"}
    )

    cluster.create(*(bound_pod(name, {shared: 1}) for name in "ab"))
    assert {cluster.outfits(name)["main-0"].env[VISIBLE] for name in "ab"} == cards
    cluster.create(bound_pod("greedy", {shared: 2}))
    refusal = cluster.wait_for_pod_phase("greedy", "Failed")["status"]["message"]
    assert "may ask for 1 and not for 2" in refusal


def test_cards_are_handed_over_by_mounts_and_cdi_and_by_index(cluster):
    for _ in range(3):
        cluster.gpus.add(T4)
    cluster.start_agent(
        "--standalone",
        "--device-list-strategy=volume-mounts,cdi-cri,cdi-annotations",
        "--cdi-kind=example.com/gpu",
        env={"DEVICE_ID_STRATEGY": "index"},
    )
    cluster.wait_for_allocatable(3)

    outfit = cluster.admit(bound_pod("all", gpu(count=3)))
    folder = "/var/run/nvidia-container-devices"
    names = [f"example.com/gpu={index}" for index in range(3)]
    assert outfit.env == {VISIBLE: folder}
    assert outfit.mounts == {f"{folder}/{index}": "/dev/null" for index in range(3)}
    assert sorted(outfit.cdi_devices) == names
    [(key, value)] = outfit.annotations.items()
    assert key.startswith("cdi.k8s.io/")
    assert sorted(value.split(",")) == names


def test_gpushare_knows_the_size_of_each_card(cluster):
    small, large = (cluster.gpus.add(T4, memory_mib=size * GIB) for size in (10, 20))
    cluster.start_agent(f"--resource={UNITS}")
    cluster.wait_for_allocatable(30, UNITS)
    cluster.start()

    env = cluster.admit(admitted_pod("eighteen", {UNITS: 18})).env
    assert (env[VISIBLE], env["ALIYUN_COM_GPU_MEM_DEV"]) == (large.uuid, "20")
    cluster.refuse(admitted_pod("twelve", {UNITS: 12}))
    cluster.create(admitted_pod("pair", {UNITS: 3}, {UNITS: 4}))
    for container, amount in (("main-0", "3"), ("main-1", "4")):
        outfit = cluster.outfits("pair")[container]
        assert PRELOAD in outfit.mounts
        assert outfit.env == {
            VISIBLE: small.uuid,
            "ALIYUN_COM_GPU_MEM_IDX": "0",
            "ALIYUN_COM_GPU_MEM_DEV": "10",
            "ALIYUN_COM_GPU_MEM_POD": "7",
            "ALIYUN_COM_GPU_MEM_CONTAINER": amount,
        }
    cluster.until_equal(
        lambda: cluster.pod("pair")["metadata"]["annotations"]["ALIYUN_COM_GPU_MEM_ASSIGNED"],
        "true",
    )
    assert cluster.own_node()["status"]["capacity"]["aliyun.com/gpu-count"] == "2"


def test_large_cards_are_too_many_mib_for_gpushare_but_not_for_gpumem(cluster):
    cards = {cluster.gpus.add(A100, memory_mib=80 * GIB).uuid for _ in range(8)}
    refused = cluster.launch_agent(f"--resource={UNITS}", "--memory-unit=MiB")
    assert cluster.wait_for_exit(refused) == 1
    assert "no list over 4 MiB; use --memory-unit GiB" in refused.log()

    cluster.start_agent()
    cluster.wait_for_allocatable(80)
    cluster.start()
    outfit = cluster.admit(admitted_pod("all", gpu(80 * GIB, count=8)))
    assert cards_in(outfit) == cards
    assert {each.rpartition("-")[0] for each in outfit.ids} == cards
    assert (list(outfit.env), outfit.mounts) == ([VISIBLE], {})  # Whole cards need no limiter.


def test_volcanos_names_work_after_its_plugin_has_left(cluster):
    number, memory = "volcano.sh/vgpu-number", "volcano.sh/vgpu-memory"
    card = cluster.gpus.add(T4)
    cluster.set_node_status(NODE_NAME, capacity={memory: "0"}, allocatable={memory: "0"})
    cluster.start_agent(f"--resource={number}", f"--resource={GPU}", "--device-split-count=4")
    cluster.wait_for_allocatable(4, number)
    cluster.wait_for_allocatable(4)
    cluster.until(lambda: memory not in cluster.own_node()["status"]["allocatable"], "its removal")
    cluster.start()

    script = f"echo ${VISIBLE} $CUDA_DEVICE_MEMORY_LIMIT_0"
    containers = [shell(script, {number: 1, memory: 3000})]
    cluster.create(pod("volcano", containers=containers, restartPolicy="Never"))
    cluster.wait_for_pod_phase("volcano", "Succeeded")
    assert cluster.node.log("volcano").split() == [card.uuid, "3000m"]


def test_a_card_that_is_scaled_down_is_limited_even_for_its_only_pod(cluster):
    cluster.gpus.add(T4)
    cluster.start_agent("--device-memory-scaling=0.5", "--device-split-count=5")
    cluster.wait_for_allocatable(5)
    cluster.start()

    outfit = cluster.admit(admitted_pod("only", gpu()))
    assert outfit.env["CUDA_DEVICE_MEMORY_LIMIT_0"] == f"{T4.memory_mib // 2}m"
    assert PRELOAD in outfit.mounts
