"""The queries of the shipped alert rules and Grafana dashboard, and the names that they use."""

import json
import re
from typing import NamedTuple

import yaml

from testbed import REPOSITORY

ALERTS = REPOSITORY / "deploy" / "chart" / "files" / "alerts.yaml"
GRAFANA = ALERTS.with_name("grafana.json")

LABEL_LIST = re.compile(r"\b(?:by|on|without|ignoring) \(([^)]*)\)")
MATCHERS_AND_RANGES = re.compile(r"\{[^}]*\}|\[[^\]]*\]")
OPERATORS = {"and", "or", "unless", "bool"}


class Query(NamedTuple):
    title: str
    expression: str
    shown_labels: frozenset[str]  # In a message or a legend.

    def series(self):
        bare = MATCHERS_AND_RANGES.sub("", LABEL_LIST.sub("", self.expression))
        words = re.findall(r"\b([A-Za-z_]\w*)\s*(\(?)", bare)
        return {word for word, bracket in words if not bracket} - OPERATORS

    def labels(self):
        listed = re.findall(r"\w+", " ".join(LABEL_LIST.findall(self.expression)))
        matched = re.findall(r'(\w+)(?:=|!=|=~|!~)"', self.expression)
        return {*listed, *matched, *self.shown_labels}


def alert_queries():
    for group in yaml.safe_load(ALERTS.read_text())["groups"]:
        for rule in group["rules"]:
            shown = re.findall(r"\$labels\.(\w+)", " ".join(rule["annotations"].values()))
            yield Query(rule["alert"], rule["expr"], frozenset(shown))


def grafana_queries():
    dashboard = json.loads(GRAFANA.read_text())
    for variable in dashboard["templating"]["list"]:
        if choices := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            yield Query(variable["name"], choices[1], frozenset([choices[2]]))
    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            legend = frozenset(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
            yield Query(panel["title"], target["expr"].replace("$__rate_interval", "5m"), legend)
