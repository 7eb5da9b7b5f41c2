"""promtool's judgement of the alert rules, and of the Grafana dashboard's queries."""

import json
from pathlib import Path

from testbed import REPOSITORY, promtool
from tests.monitoring import ALERTS, alert_queries, grafana_queries

CASES = Path(__file__).with_name("alert_cases.yaml")


def test_promtool_accepts_the_rules():
    status, output = promtool.run("check", "rules", "--lint-fatal", ALERTS)
    assert status == 0, output
    assert f"SUCCESS: {len(list(alert_queries()))} rules found" in output


def test_alerts_fire_when_they_should_and_only_then():
    status, output = promtool.run("test", "rules", CASES)
    assert status == 0, output


def test_every_alert_has_a_case_and_is_in_the_manual():
    for file in (CASES, REPOSITORY / "docs" / "metrics.md"):
        text = file.read_text()
        assert [each.title for each in alert_queries() if each.title not in text] == []


def test_promtool_accepts_the_queries_of_the_grafana_dashboard(tmp_path):
    rules = [
        {"record": f"query_{index}", "expr": query.expression}
        for index, query in enumerate(grafana_queries())
    ]
    file = tmp_path / "rules.json"
    file.write_text(json.dumps({"groups": [{"name": "grafana", "rules": rules}]}))
    status, output = promtool.run("check", "rules", file)
    assert rules
    assert status == 0, output
