"""Every role's /metrics, as promtool judges it and as the alerts and Grafana use it."""

import re

import pytest

from testbed import REPOSITORY, metrics, promtool, volcano
from testbed.allot import AGENT, CONTROLLER, DETECTOR, OPERATOR, SCHEDULER
from testbed.gpus import T4, Gpus
from testbed.hami import RECORD
from testbed.manifests import gpu, node, pod, shared_node
from testbed.rights import OWN_NAMESPACE
from tests.monitoring import alert_queries, grafana_queries

from .batch import batch_scenario
from .test_agent_publishing import start_agent

PROMETHEUS_SERIES = {"up"}
PROMETHEUS_LABELS = {"job", "instance"}

LINT_STATUS = 3  # The page parses, but promtool would have named something otherwise.
# Dashboards and alerts depend on the peers' names and on one of ours, so those stay as they are.
KEPT_NAME = re.compile(r"(?!allot_)|allot_agent_allocate_milliseconds ")
ABOUT_A_NAME = re.compile(r"snake_case|suffix|use base unit|should not include type")


@pytest.fixture(scope="module")
def pages(batch_plane, tmp_path_factory):
    """By role, from a cluster with the faults that some series need in order to appear."""
    folder = tmp_path_factory.mktemp("monitoring")
    gpus = Gpus(folder / "gpus")
    gpus.add(T4)
    (folder / "bus" / "pci" / "devices").mkdir(parents=True)
    with batch_scenario(batch_plane, folder) as cluster:
        cluster.create(node("n"), shared_node("a"), shared_node("b"), volcano.queue("lab"))
        cluster.create(pod("big", {"cpu": 65}, gpu(1), annotations={RECORD: "?"}, nodeName="b"))
        roles = {
            SCHEDULER: cluster.start("--legacy-metrics"),
            CONTROLLER: cluster.start(role=CONTROLLER),
            OPERATOR: cluster.start(f"--namespace={OWN_NAMESPACE}", role=OPERATOR),
            DETECTOR: cluster.start("--node-name=a", f"--sysfs-root={folder}", role=DETECTOR),
            AGENT: start_agent(cluster, gpus, "--legacy-metrics"),
        }
        cluster.place_gang(volcano.gang("small", 1, gpu(1000), queue="lab"))
        cluster.refuse_gang(volcano.gang("large", 2, gpu(count=8), queue="lab"))
        cluster.until(lambda: "GPU_TEMP{" in roles[AGENT].get("/metrics")[1], "readings")
        return {role: allot.get("/metrics")[1] for role, allot in roles.items()}


def test_promtool_reads_every_page_and_dislikes_only_names_that_must_stay(pages):
    for role, page in pages.items():
        status, output = promtool.run("check", "metrics", stdin=page)
        assert status in (0, LINT_STATUS), f"{role}: {output}"
        for finding in output.splitlines():
            assert KEPT_NAME.match(finding), finding
            assert ABOUT_A_NAME.search(finding), finding


def test_the_alerts_and_grafana_name_only_series_and_labels_that_exist(pages):
    labels_of = {name: set() for name in PROMETHEUS_SERIES}
    for series in (each for page in pages.values() for each in metrics.parse(page)):
        labels_of.setdefault(series.name, set()).update(dict(series.labels))

    for query in (*alert_queries(), *grafana_queries()):
        assert query.series(), query.title
        assert query.series() - labels_of.keys() == set(), query.title
        known = PROMETHEUS_LABELS.union(*(labels_of[name] for name in query.series()))
        assert query.labels() - known == set(), query.title


def test_the_manual_has_all_of_allots_and_the_operators_series(pages):
    manual = (REPOSITORY / "docs" / "metrics.md").read_text()
    own = re.compile(r"^# TYPE (?:gpu_operator_|(?=allot_))(\w+)", re.MULTILINE)
    names = set(own.findall("".join(pages.values())))
    assert {"allot_leader", "gpu_nodes_total"} <= names
    assert {name for name in names if f"`{name}`" not in manual} == set()
