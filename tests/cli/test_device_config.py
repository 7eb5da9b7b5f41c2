"""--device-config-file, and the flags that set defaults for cards."""

import json
import textwrap
from dataclasses import replace

import pytest

from testbed.hami import Card
from testbed.manifests import GPU, GPU_MEMORY, cards, gpu, node, pod, quota, shared_node
from testbed.vendors import ASCEND, ASCEND_SOFT_POD, DCU, GCU, XPU, Vendor, ascend, iluvatar

from .devices import cards_of, config_flags, numbered, outcome, shares_of
from .running import allot, as_text, nodes_of, simulate

NODE_POLICY = "hami.io/node-scheduler-policy"
CARD_POLICY = "hami.io/gpu-scheduler-policy"
ACME = Vendor(
    "Acme",
    "Acme",
    Card("", 8000, "Acme One"),
    "acme.example/card",
    "acme.example/memory",
    "acme.example/cores",
    "hami.io/node-acme-register",
)
ACME_ROW = {
    "name": ACME.name,
    "resourceCountName": ACME.count,
    "resourceMemoryName": ACME.memory,
    "resourceCoreName": ACME.cores,
    "inventory": ACME.inventory,
}
NEW_CHIP = ascend("999", 10000)
NEW_CHIP_ENTRY = {
    "chipName": "999",
    "commonWord": NEW_CHIP.name,
    "resourceName": NEW_CHIP.count,
    "resourceMemoryName": NEW_CHIP.memory,
    "memoryAllocatable": 10000,
    "templates": [{"name": "half", "memory": 5000}, {"name": "tenth", "memory": 1000}],
}
HELM_OUTPUT = """\
nvidia:
  resourceCountName: nvidia.com/gpu
  resourcePriorityName:
  runtimeClassName: ""
  overwriteEnv: false
  defaultMemory: 3000
  defaultCores: 20
  deviceSplitCount: 10
  deviceMemoryScaling: 1.5
awsneuron:
  resourceCountName: "aws.amazon.com/neuron"
cambricon:
vnpus:
  hamiVnpuCore: false
  sparePart: true
  configs:
  - {chipName: 910A, commonWord: Ascend910A}
  - {chipName: 910B2, commonWord: Ascend910B2}
"""


@pytest.fixture
def shares(tmp_path):
    """What a request gets on a node under a config."""

    def under(config, manifest, limits, **pod_options):
        flags = config_flags(tmp_path, config)
        return shares_of(outcome(manifest, pod("p", limits, **pod_options), flags=flags))

    return under


def errors_of(*flags, status):
    return allot("simulate", *flags, "-", stdin=as_text(node("n")), status=status)[1]


def acme(**changes):
    return {"vendors": [ACME_ROW | changes]}


def geometries(*layouts):
    return {"nvidia": {"knownMigGeometries": [{"models": ["A30"], "allowedGeometries": layouts}]}}


def in_config_map(text):
    return f"kind: ConfigMap\ndata:\n  device-config.yaml: |-\n{textwrap.indent(text, '    ')}"


@pytest.mark.parametrize("text", [HELM_OUTPUT, in_config_map(HELM_OUTPUT)], ids=["bare", "wrapped"])
def test_helms_output_is_read_with_or_without_its_config_map(shares, text):
    assert shares(text, shared_node("n"), gpu(percent=50)) == [(8000, 20)]


def test_keys_without_effect_are_named_once(tmp_path):
    (warning,) = errors_of(*config_flags(tmp_path, HELM_OUTPUT), status=0).splitlines()
    assert set(warning.rpartition(": ")[2].split(", ")) == {
        "nvidia.deviceSplitCount",
        "nvidia.deviceMemoryScaling",
        "awsneuron.resourceCountName",
        "vnpus.sparePart",
        "vnpus.chipName",
    }


@pytest.mark.parametrize(
    ("section", "limits", "given"),
    [
        ({"defaultMemory": 3000}, gpu(cores=10), [(3000, 10)]),
        ({"defaultGPUNum": 2}, {GPU_MEMORY: 1000}, [(1000, 0)] * 2),
        ({"defaultGPUNum": 0}, {GPU_MEMORY: 1000}, []),
        ({"memoryFactor": 1024}, gpu(2), [(2048, 0)]),
        ({"memoryFactor": 0}, gpu(2), [(2, 0)]),
        ({"resourceMemoryName": "example.com/mib"}, {GPU: 1, "example.com/mib": 5}, [(5, 0)]),
    ],
)
def test_the_nvidia_section_changes_what_a_request_means(shares, section, limits, given):
    assert shares({"nvidia": section}, shared_node("n", cards("n", 2)), limits) == given


def test_a_memory_factor_applies_to_quotas_too(tmp_path):
    flags = config_flags(tmp_path, {"nvidia": {"memoryFactor": 1024}})
    pods = simulate(
        shared_node("n"), quota("q", {GPU_MEMORY: 3}), *numbered(gpu(3), gpu(1)), flags=flags
    )
    assert cards_of(pods) == [[0], []]


@pytest.mark.parametrize(
    ("section", "key", "vendor"),
    [
        ("hygon", "resourceCountName", DCU),
        ("kunlun", "resourceVCountName", XPU),
        ("enflame", "resourceNameGCU", GCU),
    ],
)
def test_a_section_renames_its_vendors_resource(shares, section, key, vendor):
    renamed = replace(vendor, count="example.com/renamed")
    assert shares({section: {key: renamed.count}}, renamed.node(), renamed.limits())


@pytest.mark.parametrize(
    ("section", "key"),
    [
        ("cambricon", "resourceCountName"),
        ("metax", "resourceVCountName"),
        ("enflame", "resourceNameDRSGCU"),
        ("enflame", "resourceNameVGCU"),
        ("enflame", "resourceCountName"),
        ("iluvatar", "resourceCountName"),
    ],
)
def test_an_unsupported_vendor_is_known_under_another_name(tmp_path, section, key):
    limits = {"example.com/renamed": 1}
    flags = config_flags(tmp_path, {section: {key: "example.com/renamed"}})
    assert "cannot hand out" in outcome(node("n", limits), pod("p", limits), flags=flags)["reason"]


@pytest.mark.parametrize("vnpus", [[NEW_CHIP_ENTRY], {"configs": [NEW_CHIP_ENTRY]}], ids=type)
def test_a_new_ascend_chip_is_read_in_the_old_form_and_the_new(shares, vnpus):
    assert shares({"vnpus": vnpus}, NEW_CHIP.node(), NEW_CHIP.limits(500)) == [(1000, 0)]


def test_a_new_chip_takes_none_of_another_chips_sizes(shares):
    large = ascend("999", 100000)
    config = {"vnpus": [NEW_CHIP_ENTRY | {"memoryAllocatable": 100000}]}
    assert shares(config, large.node(), large.limits(90000)) == [(100000, 0)]


def test_a_new_chip_may_follow_one_that_spells_out_its_resources(shares):
    first = {"commonWord": "Ascend910A", "resourceCoreName": "huawei.com/Ascend910A-core"}
    config = {"vnpus": [first, NEW_CHIP_ENTRY]}
    assert shares(config, NEW_CHIP.node(), NEW_CHIP.limits()) == [(10000, 0)]


def test_a_new_iluvatar_chip_has_that_vendors_ways(shares):
    chip = iluvatar("TG-V200")
    config = {"iluvatars": [{"commonWord": chip.name, "resourceCountName": chip.count}]}
    assert shares(config, chip.node(), chip.limits(4)) == [(1024, 0)]


@pytest.mark.parametrize(
    ("annotations", "given"), [({}, [(1000, 0)]), ({"hami-vnpu-core": "false"}, [])]
)
def test_ascend_nodes_may_be_soft_unless_they_say_otherwise(shares, annotations, given):
    config = {"vnpus": {"hamiVnpuCore": True}}
    manifest = ASCEND.node(annotations=annotations)
    assert shares(config, manifest, ASCEND.limits(1000), annotations=ASCEND_SOFT_POD) == given


@pytest.mark.parametrize(
    ("keys", "asked", "given"),
    [
        ({}, {}, [(8000, 0)]),
        ({}, {"memory": 500, "cores": 5}, [(500, 5)]),
        ({"wholeIsExclusive": True}, {}, [(8000, 100)]),
        ({"defaultMemory": 100, "defaultCores": 7}, {}, [(100, 7)]),
        ({"resourceMemoryName": ""}, {}, [(0, 0)]),
        ({"coresInUnits": True, "cardCores": 64}, {"cores": 1}, [(8000, 1)]),
        (
            {"templates": [{"memory": 2000}], "memoryAllocatable": 8000, "coresFollowMemory": True},
            {"memory": 1},
            [(2000, 25)],
        ),
    ],
)
def test_a_users_own_row_makes_a_new_vendor(shares, keys, asked, given):
    assert shares(acme(**keys), ACME.node(), ACME.limits(**asked)) == given


def test_a_users_vendor_has_a_record_of_its_own_name(tmp_path):
    record = {"hami.io/Acme-devices-allocated": "n-0,Acme,8000,0:;"}
    old = pod("old", ACME.limits(), annotations=record, nodeName="n")
    flags = config_flags(tmp_path, acme())
    assert outcome(ACME.node(count=2), old, pod("p", ACME.limits()), flags=flags)["cards"] == [1]


def test_a_row_with_a_built_in_name_changes_only_its_keys(shares):
    config = {"vendors": [{"name": "DCU", "defaultCores": 10}]}
    assert shares(config, DCU.node(), DCU.limits(500)) == [(500, 10)]


@pytest.mark.parametrize(
    "chart",
    [
        {},
        {"iluvatars": [{"commonWord": "BI-V150", "resourceCountName": "iluvatar.ai/BI-V150-vgpu"}]},
    ],
)
def test_a_row_like_another_has_its_rules_under_its_own_name(shares, chart):
    chip = iluvatar("BI-V200")
    config = chart | {"vendors": [{"name": chip.name, "like": "BI-V150"}]}
    assert shares(config, chip.node(count=2), chip.limits(4, count=2)) == [(1024, 100)] * 2


def test_a_users_row_takes_over_the_resources_of_an_unsupported_one(shares):
    mlu = replace(ACME, count="cambricon.com/vmlu")
    assert shares(acme(resourceCountName=mlu.count), mlu.node(), mlu.limits(500)) == [(500, 0)]


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("# Nothing.", "it is empty"),
        (in_config_map(""), "it is empty"),
        ("nvidia: [", "line "),
        ("- nvidia", "it is not a mapping with keys such as nvidia and vendors"),
        ({"kind": "ConfigMap", "data": {}}, "a ConfigMap without the key device-config.yaml"),
        (in_config_map("nvidia: 1"), 'data[device-config.yaml]: nvidia: "1" is not a mapping'),
        ({"nvidia": {"defaultCores": 101}}, 'nvidia.defaultCores: "101" is not from 0 to 100'),
        ({"nvidia": {"defaultMemory": "4Gi"}}, 'defaultMemory: "4Gi" is not a whole number'),
        ({"nvidia": {"overwriteEnv": "maybe"}}, 'overwriteEnv: "maybe" is not true or false'),
        ({"hygon": {"resourceCountName": "dcu"}}, '"dcu" is not like example.com/card'),
        ({"vnpus": [{"chipName": "999"}]}, "vnpus[0]: lacks commonWord"),
        ({"vendors": {"name": "Acme"}}, "vendors: is not a list"),
        ({"vendors": ["Acme"]}, 'vendors[0]: "Acme" is not a mapping'),
        (acme(name="A,B"), 'name: "A,B" may have only letters'),
        (acme(inventry="x"), 'vendors[0].inventry: "x" has a key that no vendor row takes'),
        (acme(like="Acne"), 'like: "Acne" is not the name of an earlier row'),
        ({"vendors": [{"name": "DCU", "like": "AMD"}]}, 'like: "AMD" is only for a new row'),
        (acme(resourceCountName=None), "vendor Acme: it lacks resourceCountName"),
        (acme(inventory=None), "vendor Acme: it lacks inventory"),
        (acme(resourceCountName=GPU), '"nvidia.com/gpu" is taken by vendor NVIDIA'),
        (acme(like="DCU", inventory=None), '"hami.io/node-dcu-register" is taken by vendor DCU'),
        (acme(templates=[{"memory": 1}]), "it has templates but lacks memoryAllocatable"),
        (acme(templates=[{"name": "half"}]), "templates[0]: lacks memory"),
        (geometries({"name": "1g.6gb"}), "allowedGeometries[0]: is not a list"),
        (geometries([{"memory": 1, "count": 65}]), 'count: "65" is not from 0 to 64'),
    ],
    ids=lambda value: json.dumps(value)[-40:],
)
def test_a_bad_config_stops_the_start_and_is_named(tmp_path, config, complaint):
    flags = config_flags(tmp_path, config)
    errors = errors_of(*flags, status=1)
    assert f"{flags[1]}: " in errors
    assert complaint in errors


def test_a_missing_config_is_named(tmp_path):
    missing = tmp_path / "missing.yaml"
    assert str(missing) in errors_of("--device-config-file", missing, status=1)


DEFAULTS_AND_OVERRIDES = pytest.mark.parametrize(
    ("default", "own", "spreads"),
    [
        (None, None, False),
        ("spread", None, True),
        ("spread", "binpack", False),
        ("binpack", "spread", True),
        ("spread", "unheard-of", True),
    ],
)


def two_slices(nodes, flag, annotation, default, own):
    wanting = numbered(gpu(1000), gpu(1000), annotations={annotation: own} if own else {})
    return simulate(*nodes, *wanting, flags=(flag, default) if default else ())


@DEFAULTS_AND_OVERRIDES
def test_the_default_node_policy_holds_unless_a_pod_names_another(default, own, spreads):
    nodes = [shared_node("a"), shared_node("b")]
    pods = two_slices(nodes, "--node-scheduler-policy", NODE_POLICY, default, own)
    assert (pods["p00"]["node"] != pods["p01"]["node"]) == spreads


@DEFAULTS_AND_OVERRIDES
def test_the_default_card_policy_holds_unless_a_pod_names_another(default, own, spreads):
    nodes = [shared_node("n", cards("n", 2))]
    pods = two_slices(nodes, "--gpu-scheduler-policy", CARD_POLICY, default, own)
    assert cards_of(pods) == [[0], [1 if spreads else 0]]


def test_only_nodes_with_every_selected_label_give_cards_and_the_rest_take_other_pods():
    nodes = [
        shared_node("a", labels={"gpu": "on"}),
        shared_node("b", labels={"gpu": "on", "pool": "x"}),
    ]
    plain = pod("plain", nodeSelector={"kubernetes.io/hostname": "a"})
    flags = ("--node-label-selector", "gpu=on, pool=x")
    pods = simulate(*nodes, *numbered(gpu(), gpu()), plain, flags=flags)
    assert nodes_of(pods) == {"p00": "b", "p01": None, "plain": "a"}
    assert "left out by --node-label-selector" in pods["p01"]["reason"]


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--node-scheduler-policy", "numa"),
        ("--gpu-scheduler-policy", "spread,fastest"),
        ("--node-label-selector", "gpu"),
    ],
)
def test_a_bad_default_is_a_usage_error(flag, value):
    assert f'{flag}: "{value}" is ' in errors_of(flag, value, status=2)
