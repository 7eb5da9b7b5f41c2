"""What the agent makes of its cards and its configuration. It has no kubelet here."""

import json

import pytest

from testbed.allot import AGENT
from testbed.api import NODES
from testbed.faults import match
from testbed.gpus import A100, MIB, RTX_4090, T4, Gpus
from testbed.hami import INVENTORY
from testbed.manifests import AGENT_ANNOTATION, HOSTNAME_LABEL, node

LINKS = "hami.io/node-nvidia-score"
CONFIG_LABEL = "nvidia.com/device-plugin.config"
TIME_LABEL = "nvidia.com/gfd.timestamp"


@pytest.fixture
def gpus(tmp_path):
    return Gpus(tmp_path / "gpus")


def start_agent(cluster, gpus, *flags, env=None, **options):
    folders = ("state-dir", "device-plugin-dir", "pod-resources-socket")
    own = [f"--{flag}={cluster.folder / flag}" for flag in folders]
    own += ["--node-name=n", "--enforce-limits=false", *gpus.flags]
    return cluster.start(*own, *flags, role=AGENT, env=gpus.env | (env or {}), **options)


def write(path, content):
    """In one step, as the agent may read it at any time."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(content))
    draft.replace(path)
    return path


def metadata(cluster):
    return cluster.api.get(f"{NODES}/n")["metadata"]


def inventory(cluster):
    return json.loads(metadata(cluster).get("annotations", {}).get(INVENTORY, "[]"))


def columns(cluster, *keys):
    return [tuple(card[key] for key in keys) for card in inventory(cluster)]


def slicing(replicas):
    resources = [{"name": "nvidia.com/gpu", "replicas": replicas}]
    return {"version": "v1", "sharing": {"timeSlicing": {"resources": resources}}}


def test_the_node_shows_its_cards_and_nothing_stale(cluster, proxy, gpus):
    first, second = gpus.add(T4, clique=7, cluster_byte=0xAB), gpus.add(RTX_4090, numa=1)
    first.link(second, 2)
    others = {
        "nvidia.com/gpu.model": "x",
        "nvidia.com/mig.config": "y",
        "nvidia.com/gpu.present": "z",
    }
    stale = {"nvidia.com/mig-1g.5gb.count": "7", "nvidia.com/gpu.engines.copy": "1"}
    manifest = node("n", {"aliyun.com/gpu-count": 2}, labels=others | stale)
    manifest["metadata"]["annotations"] = {"volcano.sh/node-vgpu-register": "old", "other": "kept"}
    cluster.create(manifest)
    start_agent(cluster, gpus, via=proxy)

    cluster.until(lambda: LINKS in metadata(cluster)["annotations"], "the inventory")
    alike = {"count": 10, "devcore": 100, "mode": "hami-core", "health": False}
    assert inventory(cluster) == [
        alike
        | {"id": first.uuid, "index": 0, "devmem": 15360, "type": "NVIDIA-Tesla T4", "numa": 0},
        alike | {"id": second.uuid, "index": 1, "devmem": 24564, "type": RTX_4090.name, "numa": 1},
    ]
    shown = metadata(cluster)
    assert set(shown["annotations"]) == {INVENTORY, LINKS, AGENT_ANNOTATION, "other"}
    assert json.loads(shown["annotations"][LINKS]) == [
        {"uuid": first.uuid, "score": {second.uuid: 210}},
        {"uuid": second.uuid, "score": {first.uuid: 210}},
    ]
    features = {
        "cuda.driver-version.full": "570.86.15",
        "cuda.driver-version.major": "570",
        "cuda.driver-version.minor": "86",
        "cuda.driver-version.revision": "15",
        "cuda.driver.major": "570",
        "cuda.driver.minor": "86",
        "cuda.driver.rev": "15",
        "cuda.runtime-version.full": "12.8",
        "cuda.runtime-version.major": "12",
        "cuda.runtime-version.minor": "8",
        "cuda.runtime.major": "12",
        "cuda.runtime.minor": "8",
        "gpu.clique": "abababab-abab-abab-abab-abababababab.7",
        "gpu.compute.major": "7",
        "gpu.compute.minor": "5",
        "gpu.count": "2",
        "gpu.family": "turing",
        "gpu.machine": "Stand-in-Server",
        "gpu.memory": "15360",
        "gpu.mode": "compute",
        "gpu.product": "Tesla-T4",
        "gpu.replicas": "1",
        "gpu.sharing-strategy": "none",
        "mig.capable": "false",
        "mig.strategy": "none",
        "mps.capable": "false",
    }
    assert shown["labels"].pop(TIME_LABEL).isdigit()
    ours = {f"nvidia.com/{key}": value for key, value in features.items()}
    assert shown["labels"] == ours | others | {HOSTNAME_LABEL: "n"}
    cluster.until(
        lambda: "aliyun.com/gpu-count" not in cluster.api.get(f"{NODES}/n")["status"]["capacity"],
        "gpushare's count to go",
    )

    # Another's change draws no write, and a repair holds only what was undone.
    patches = match("PATCH", f"{NODES}/n$")
    cluster.annotate_node("n", {"other": "changed"})
    cluster.annotate_node("n", {INVENTORY: None})
    cluster.until(lambda: inventory(cluster), "the inventory to be back")
    written = [each.json()["metadata"] for each in proxy.seen(patches)]
    repair = {"annotations": {INVENTORY: shown["annotations"][INVENTORY]}}
    later = written[written.index(repair) :]
    assert all(each == repair for each in later)
    assert all(LINKS in each["annotations"] for each in written[: -len(later)])


def test_cards_are_measured_under_dcgms_and_hamis_names(cluster, gpus):
    card = gpus.add(T4, power_milliwatts=61_500, used_bytes=3 * MIB, memory_temperature=None)
    cluster.create(node("n"))
    agent = start_agent(cluster, gpus, "--legacy-metrics")

    dcgm = {"gpu": "0", "UUID": card.uuid, "pci_bus_id": card.bus_id, "device": "nvidia0"}
    dcgm |= {"modelName": T4.name, "Hostname": "n", "hostname": "n"}
    dcgm |= {"DCGM_FI_DRIVER_VERSION": "570.86.15"}
    cluster.wait_for_metric(agent, 61.5, "DCGM_FI_DEV_POWER_USAGE", **dcgm)
    expected = {"GPU_TEMP": 35, "MEMORY_TEMP": None, "FB_USED": 3, "FB_FREE": T4.memory_mib - 3}
    expected |= {"SM_CLOCK": 1410, "TOTAL_ENERGY_CONSUMPTION": 9e9, "XID_ERRORS": 0}
    assert {name: agent.metric(f"DCGM_FI_DEV_{name}", **dcgm) for name in expected} == expected
    values = ("n", card.uuid, "0", "NVIDIA-Tesla T4", "vGPU")
    for name, keys in {
        "hami_host_gpu_memory_used_bytes": "node device_uuid device_index device_type zone",
        "HostGPUMemoryUsage": "nodeid deviceuuid deviceidx devicetype zone",
    }.items():
        assert agent.metric(name, **dict(zip(keys.split(), values, strict=True))) == 3 * MIB


def test_hamis_files_are_layered_and_reloaded(cluster, gpus):
    plain, by_index, by_uuid = (gpus.add(T4) for _ in range(3))
    partitioned = gpus.add(A100, mig=True)
    allowed = [{"models": ["A30"], "profiles": ["1g.10gb"]}]
    allowed += [{"models": ["A100"], "profiles": ["1g.5gb", "7g.40gb"]}]
    common = {"deviceSplitCount": 3, "deviceMemoryScaling": 3, "deviceCoreScaling": 1.5}
    common["migProfileAllowlist"] = allowed
    moot = {"timeSlicing": {"renameByDefault": True}}
    file = write(cluster.folder / "common", {"nvidia": common, "sharing": moot})
    own = {"name": "n", "devicesplitcount": 0, "devicememoryscaling": 2, "operatingmode": "mig"}
    own["filterdevices"] = {"uuid": [by_uuid.uuid], "index": [1]}
    foreign = {"name": "other", "devicesplitcount": "wrong"}
    overrides = write(
        cluster.folder / "overrides", {"nodeconfig": [foreign, own, {"devicesplitcount": 9}]}
    )
    cluster.create(node("n"))
    flags = (f"--config-file={file}", f"--node-config-file={overrides}", "--device-split-count=5")
    env = {"DEVICE_SPLIT_COUNT": "4", "DEVICE_MEMORY_SCALING": "4"}
    assert "no effect: nodeconfig[2]" in start_agent(cluster, gpus, *flags, env=env).log()

    cluster.until_equal(
        lambda: columns(cluster, "id", "count", "devmem", "devcore", "mode"),
        [(plain.uuid, 5, 30720, 150, "hami-core"), (partitioned.uuid, 7, 40960, 100, "mig")],
    )
    profiles = inventory(cluster)[1]["migProfiles"]
    assert [(each["name"], each["core"]) for each in profiles] == [("1g.5gb", 15), ("7g.40gb", 100)]
    assert "need --standalone" in cluster.wait_for_event("n", "CardsNotAsConfigured")["message"]

    write(overrides, {"nodeconfig": [{"name": "n", "devicesplitcount": 2}]})
    cluster.until_equal(
        lambda: columns(cluster, "id", "count", "devmem"),
        [(card.uuid, 2, 61440) for card in (plain, by_index, by_uuid)],
    )


def test_the_nodes_label_picks_nvidias_file_and_a_bad_one_changes_nothing(cluster, gpus):
    gpus.add(T4)
    folder = cluster.folder / "configs"
    write(folder / "usual", slicing(2))
    write(folder / "dense", slicing(8) | {"sharring": {}})
    write(folder / "bad", slicing("lots"))
    cluster.create(node("n", labels={CONFIG_LABEL: "dense"}))
    flags = (f"--config-dir={folder}", "--default-config=usual", "--standalone")
    agent = start_agent(cluster, gpus, *flags)

    def sharing():
        labels = metadata(cluster)["labels"]
        return labels.get("nvidia.com/gpu.product"), labels.get("nvidia.com/gpu.replicas")

    cluster.until_equal(sharing, ("Tesla-T4-SHARED", "8"))
    assert "with no effect: sharring" in agent.log()

    # The repair of the other label shows what the agent holds after it has read the bad file.
    cluster.patch_node(
        "n", metadata={"labels": {CONFIG_LABEL: "bad", "nvidia.com/gpu.replicas": None}}
    )
    complaint = cluster.wait_for_event("n", "BadConfiguration")["message"]
    assert f"{folder}/bad: sharing.timeSlicing.resources[" in complaint
    assert 'replicas: "lots"' in complaint
    cluster.until_equal(sharing, ("Tesla-T4-SHARED", "8"))

    cluster.patch_node("n", metadata={"labels": {CONFIG_LABEL: None}})
    cluster.until_equal(sharing, ("Tesla-T4-SHARED", "2"))
