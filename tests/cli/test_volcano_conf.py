"""How `--scheduler-conf` reads the configuration of Volcano's scheduler."""

import json

import pytest

from testbed.manifests import cards, gpu, pod, shared_node
from testbed.volcano import DEFAULT_ACTIONS, DEFAULT_PLUGINS, queue, scheduler_conf

from .running import allot
from .sharing import EVICTING_ACTIONS, Outcome, gpus, machine, queued, run, several, team

# The settings that Volcano's chart installs.
CHARTS_CONF = """\
actions: "enqueue, allocate, backfill"
tiers:
- plugins:
  - name: priority
  - name: gang
    enablePreemptable: false
  - name: conformance
- plugins:
  - name: overcommit
  - name: drf
    enablePreemptable: false
  - name: predicates
  - name: proportion
  - name: nodeorder
  - name: binpack
"""


def conf_with(*plugins, actions=DEFAULT_ACTIONS, without=(), **rest):
    names = {each if isinstance(each, str) else each["name"] for each in plugins}.union(without)
    usual = [name for name in DEFAULT_PLUGINS if name not in names]
    return scheduler_conf(actions, [*usual, *plugins], **rest)


def evictions(conf):
    """Whether a gang preempts, and whether a queue reclaims."""
    cluster = machine(4), queue("a"), queue("b"), *several("a", 4, nodeName="n")
    claimants = team("g", 2, queue="a", priority=1), [queued("p", "b")]
    return tuple(bool(Outcome(*cluster, *each, conf=conf).evicted) for each in claimants)


def warnings(conf):
    return run(machine(1), conf=conf)[1].strip().partition("no effect: ")[2]


@pytest.mark.parametrize(
    ("conf", "preempts", "reclaims"),
    [
        (None, False, False),
        (CHARTS_CONF, False, False),
        (conf_with(actions="allocate,preempt"), True, False),
        (conf_with(actions=" reclaim , allocate "), False, True),
        (conf_with(actions="allocate, gangpreempt, gangreclaim"), True, True),
        (
            conf_with({"name": "priority", "enablePreemptable": False}, actions=EVICTING_ACTIONS),
            False,
            True,
        ),
        (
            conf_with({"name": "proportion", "enableReclaimable": False}, actions=EVICTING_ACTIONS),
            True,
            False,
        ),
    ],
    ids=["none", "chart", "preempt", "reclaim", "newer names", "priority off", "proportion off"],
)
def test_actions_and_switches_say_who_evicts(conf, preempts, reclaims):
    assert evictions(conf) == (preempts, reclaims)


def test_the_config_map_around_the_file_will_do():
    data = {"volcano-scheduler.conf": conf_with(actions=EVICTING_ACTIONS)}

    assert evictions(json.dumps({"kind": "ConfigMap", "data": data})) == (True, True)


@pytest.mark.parametrize(("actions", "starts"), [("enqueue, allocate", False), ("allocate", True)])
def test_min_resources_are_checked_only_with_the_action_enqueue(actions, starts):
    gang = team("g", 2, min_resources=gpus(100))

    assert bool(Outcome(machine(4), *gang, conf=conf_with(actions=actions)).placed) == starts


@pytest.mark.parametrize(
    ("conf", "sizes"),
    [
        (conf_with(), {"a": 3, "b": 3}),
        (conf_with(without=["drf"]), {"a": 5, "b": 1}),
        (conf_with({"name": "drf", "enableJobOrder": False}), {"a": 5, "b": 1}),
    ],
    ids=["drf", "no drf", "switched off"],
)
def test_without_drf_the_older_gang_grows_first(conf, sizes):
    gangs = *team("a", 6, min_member=1), *team("b", 6, min_member=1)

    assert Outcome(machine(6), *gangs, conf=conf).sizes == sizes


SPREAD_NODES = {"name": "nodeorder", "arguments": {"leastrequested.weight": 2}}
SPREAD_CARDS = {"name": "deviceshare", "arguments": {"deviceshare.SchedulePolicy": "spread"}}


@pytest.mark.parametrize(
    ("plugins", "flags", "nodes", "cards_used"),
    [
        (["nodeorder"], [], 1, 1),
        ([SPREAD_NODES], [], 2, 2),
        ([SPREAD_NODES, "binpack"], [], 1, 1),
        ([SPREAD_NODES], ["--node-scheduler-policy=binpack"], 1, 1),
        ([SPREAD_CARDS], [], 1, 2),
        ([SPREAD_CARDS], ["--gpu-scheduler-policy=binpack"], 1, 1),
    ],
)
def test_plugins_set_the_policies_that_no_flag_sets(plugins, flags, nodes, cards_used):
    cluster = [shared_node(name, cards(name, 2)) for name in "xy"]
    slices = pod("p", gpu(1000)), pod("q", gpu(1000))

    pods = Outcome(*cluster, *slices, conf=conf_with(*plugins), flags=flags).pods.values()

    assert len({each["node"] for each in pods}) == nodes
    assert len({each["grants"][0]["card"] for each in pods}) == cards_used


@pytest.mark.parametrize(
    ("conf", "named"),
    [
        (conf_with(), ""),
        (conf_with({"name": "deviceshare", "arguments": {"deviceshare.VGPUEnable": True}}), ""),
        (CHARTS_CONF, "gang's enablePreemptable, drf's enablePreemptable"),
        (conf_with("sla", actions="allocate, shuffle"), "action shuffle, plugin sla"),
        (conf_with(actions="enqueue"), "the lack of action allocate"),
        (conf_with(without=["gang"]), "the lack of plugin gang"),
        (conf_with({"name": "binpack", "arguments": {"binpack.cpu": 5}}), "binpack's binpack.cpu"),
        (conf_with({"name": "drf", "enableHierarchy": True}), "drf's enableHierarchy"),
        (conf_with(metrics={"type": "prometheus"}), "key metrics"),
        ("actions: allocate\ntiers:\n- plugin: [{name: drf}]\n", "a tier's key plugin"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_has_no_effect_is_named(conf, named):
    assert warnings(conf).partition(", the lack of plugin")[0] == named


@pytest.mark.parametrize(
    ("conf", "complaint"),
    [
        ("", "it is empty"),
        ("- allocate", "it is not a mapping"),
        ("tiers: []", "it lacks actions"),
        ("actions: allocate, premept", 'unknown action "premept"'),
        ("actions: [allocate]", "actions"),
        ("actions: allocate\ntiers: 5", "tiers"),
        ("actions: allocate\ntiers: [{plugins: [{}]}]", "tiers[0].plugins[0]"),
        ("actions: allocate\ntiers: [{plugins: [gang]}]", "tiers[0].plugins[0]"),
        ("actions: allocate\n---\nactions: allocate", "more than one document"),
        ('actions: "allocate', "line"),
        ("kind: ConfigMap", "without the key volcano-scheduler.conf"),
        (conf_with({"name": "drf", "enableJobOrder": "maybe"}), "enableJobOrder"),
        (conf_with({"name": "overcommit", "arguments": {"overcommit-factor": "1,5"}}), "1,5"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_name_and_its_fault(conf, complaint):
    output, errors = run(machine(1), conf=conf, status=1)

    assert output == ""
    assert ".conf: " in errors
    assert complaint in errors


def test_a_missing_file_stops_the_schedulers_start(tmp_path):
    _, errors = allot("scheduler", "--scheduler-conf", tmp_path / "gone.conf", status=1)

    assert "gone.conf: No such file" in errors
