"""Help, version and exit statuses."""

import re

import pytest

from testbed import REPOSITORY

from .running import allot


@pytest.mark.parametrize("command", [[], ["scheduler"], ["simulate"]])
def test_help_has_examples(command):
    output, _ = allot(*command, "--help")
    assert "Examples:\n" in output
    assert f"  allot {' '.join(command)}" in output.partition("Examples:")[2]


def test_version():
    assert re.fullmatch(r"allot \d+\.\d+\.\d+\n", allot("--version")[0])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Usage"),
        (["frobnicate"], '"frobnicate"'),
        (["simulate"], "name a file"),
        (["simulate", "-o", "xml", "-"], '--output: "xml"'),
        (["simulate", "--out=json", "-"], 'no flag "--out=json"'),
        (["scheduler", "--kubeconfig"], "--kubeconfig needs a value"),
        (["scheduler", "stray"], '"stray" is not a flag'),
        (["scheduler", "--listen", "8080"], '--listen: "8080" is not HOST:PORT'),
        (["scheduler", "--leader-elect=maybe"], '--leader-elect: "maybe"'),
        (["scheduler", "--watch-timeout=0"], '"0" is not a number from 1'),
        (["scheduler", "--log-level", "loud"], '--log-level: "loud"'),
    ],
)
def test_wrong_usage_exits_2(arguments, complaint):
    output, errors = allot(*arguments, status=2)
    assert complaint in errors
    assert output == ""


def test_scheduler_with_no_cluster_says_how_to_name_one(tmp_path):
    _, errors = allot("scheduler", status=1, env={"HOME": str(tmp_path)})
    assert "pass --kubeconfig or set KUBECONFIG" in errors


def test_every_flag_is_documented():
    manual = "".join(page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    helps = "".join(allot(command, "-h")[0] for command in ("scheduler", "controller", "simulate"))
    flags = re.findall(r"--[a-z-]+", helps)
    assert [flag for flag in flags if flag not in manual] == []


def test_readme_shows_what_the_demo_prints():
    output, errors = allot("simulate", REPOSITORY / "examples" / "cluster")
    assert f"```text\n{output}```" in (REPOSITORY / "README.md").read_text()
    assert errors == ""
