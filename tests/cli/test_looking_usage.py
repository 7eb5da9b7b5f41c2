"""The command lines of allot top, why and doctor. None of these reaches for a cluster."""

import re

import pytest

from testbed import REPOSITORY
from testbed.commands import allot
from testbed.manual import Page


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("top disks", '"disks" is none of nodes, cards, queues and pods'),
        ("top nodes gpu-1", '"gpu-1" is one argument too many'),
        ("top -o xml", '--output: "xml" is none of text, wide, json and yaml'),
        ("top -l a=b=c", '--selector: "a=b=c" is not like key=value'),
        ("top -l a,", '--selector: "a," is not like'),
        ("top -l !a=b", '--selector: "!a=b" is not like'),
        ("top -l a(b)", '--selector: "a(b)" is not like'),
        ("top -Ax", 'there is no flag "-x"'),
        ("top -A=w", '--all-namespaces: "w" is not true or false'),
        ("top -Awo xml", '--output: "xml"'),
        ("why", "name a pod or a job, or a file with -f"),
        ("why research/train", "a namespace is named with -n"),
        ("why pod a b", '"b" is one argument too many'),
        ("why -f job.yaml train", '"train" is one argument too many'),
        ("doctor now", '"now" is one argument too many'),
    ],
)
def test_wrong_usage_is_named(arguments, complaint):
    _, errors = allot(*arguments.split(), status=2, called="kubectl-allot")

    assert complaint in errors


def test_every_flag_is_documented():
    def flags_of(*commands):
        return {
            flag for each in commands for flag in re.findall(r"--[a-z-]+", allot(each, "-h")[0])
        }

    pages = Page("looking.md").text + Page("troubleshooting.md").text
    own = flags_of("top", "why", "doctor") - flags_of("scheduler")

    assert [flag for flag in own if flag not in pages] == []


def test_every_finding_has_its_row():
    sources = "".join(file.read_text() for file in (REPOSITORY / "src/cli").glob("examine_*.c"))
    codes = re.findall(r'CHECK_\w+,\s+"(\w+)"', sources)
    rows = re.findall(r"^\| \w* *\| `(\w+)` \|", Page("troubleshooting.md").text, re.MULTILINE)

    assert rows
    assert sorted(codes) == sorted(rows)
