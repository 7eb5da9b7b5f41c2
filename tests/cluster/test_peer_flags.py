"""HAMi's and gpushare's flags and environment keep their meanings."""

from http import HTTPStatus

import pytest

from testbed import LOOPBACK, hami
from testbed.extender_client import ExtenderClient
from testbed.manifests import cards, gpu, shared_node
from testbed.processes import reserve_port

from .guests import guest, hami_chart, running, start_extender, submit
from .scenario import card_ids


def test_options_with_no_effect_are_named_once(cluster):
    flags, client = hami_chart(cluster)
    moot = ["--kube-qps=50", "--kube-burst", "100", "--enable-ascend=true", "--enable-ascend"]
    moot += ["--device-plugin-namespace=hami", "--device-plugin-service-account", "plugin"]
    allot = cluster.start(*flags, *moot, "--profiling", env={"THREADNESS": "4"})

    client.filter(guest("p"), "n")

    names = ["--kube-qps", "--kube-burst", "--enable-ascend", "--profiling", "--debug"]
    names += ["--device-plugin-namespace", "--device-plugin-service-account"]
    names += ["THREADNESS", "deviceSplitCount"]
    said = "".join(line for line in allot.log().splitlines() if "no effect" in line)
    assert {name: said.count(name) for name in names} == dict.fromkeys(names, 1)


@pytest.mark.parametrize(
    ("flags", "card", "has_legacy_names"),
    [([], 1, True), (["--gpu-scheduler-policy=binpack", "--legacy-metrics=false"], 0, False)],
    ids=["implied", "overridden"],
)
def test_http_bind_brings_the_defaults_of_hami(cluster, flags, card, has_legacy_names):
    cluster.create(shared_node("n", cards("n", 2)), running("old", "n", 1000))
    client, metrics = ExtenderClient(reserve_port()), ExtenderClient(reserve_port())
    cluster.start(
        *flags,
        f"--http_bind={LOOPBACK}:{client.port}",
        f"--metrics-bind-address={LOOPBACK}:{metrics.port}",
        "--cert_file=",
        "--key_file=",
        "--scheduler-name=",
    )

    assert client.bind(submit(cluster, "p", gpu(1000)), "n") == ""

    assert card_ids(cluster.pod("p")) == [f"GPU-n-{card}"]
    assert ("GPUDeviceMemoryLimit" in metrics.request("/metrics").text) == has_legacy_names
    assert metrics.post("filter", {}).status == HTTPStatus.NOT_FOUND


def test_node_policy_and_label_selector_steer_the_filter(cluster):
    chosen = {"labels": {"gpu": "on", "pool": "a"}}
    cluster.create(shared_node("a-used", **chosen), running("old", "a-used", 1000))
    cluster.create(shared_node("z-empty", **chosen), shared_node("other", labels={"gpu": "on"}))
    _, client = start_extender(
        cluster, "--node-scheduler-policy=spread", "--node-label-selector=gpu=on,pool=a"
    )
    asking = guest("p", gpu(1000))

    assert client.filter(asking, "a-used", "other", "z-empty")["NodeNames"] == ["z-empty"]
    assert client.filter(asking, "other")["FailedNodes"] == {"other": "node unregistered"}


def test_flags_for_resources_override_the_config_file(cluster):
    cluster.create(shared_node("n"))
    config = cluster.folder / "device-config.yaml"
    config.write_text("nvidia: {defaultMemory: 1000, defaultCores: 20}")
    _, client = start_extender(cluster, f"--device-config-file={config}", "--default-cores=30")

    assert client.bind(submit(cluster, "p", gpu(cores=10), gpu(2000)), "n") == ""

    assert hami.grants_of(cluster.pod("p")) == [
        [hami.Grant("GPU-n-0", 1000, 10)],
        [hami.Grant("GPU-n-0", 2000, 30)],
    ]


@pytest.mark.parametrize(
    ("flags", "log_level", "is_chatty"),
    [
        ([], "debug", True),
        (["-v=5"], "", True),
        (["-v", "4"], "unheard-of", False),
        (["--log-level=info"], "debug", False),
    ],
)
def test_debug_log_is_turned_on_as_the_peers_do_it(cluster, flags, log_level, is_chatty):
    allot, _ = start_extender(cluster, *flags, env={"LOG_LEVEL": log_level})

    assert (" debug " in allot.log()) == is_chatty


def test_port_variable_yields_to_a_flag(cluster):
    unused, flagged = reserve_port(), reserve_port()
    start_extender(cluster, f"--extender-listen={LOOPBACK}:{flagged}", env={"PORT": str(unused)})

    assert ExtenderClient(flagged).request("/version").status == HTTPStatus.OK
    with pytest.raises(ConnectionRefusedError):
        ExtenderClient(unused).request("/version")
