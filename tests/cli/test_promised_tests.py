"""docs/reliability.md names only tests that exist, and `make promises` finds all that it names."""

from scripts.promised_tests import PAGE, named_tests
from testbed import REPOSITORY


def exists(test):
    file, _, name = test.partition("::")
    path = REPOSITORY / file
    return path.is_file() and (not name or f"\ndef {name}(" in path.read_text())


def test_every_named_test_exists():
    tests = named_tests(PAGE.read_text())

    assert tests
    assert [each for each in tests if not exists(each)] == []


def test_no_link_to_a_test_is_passed_over():
    links = [f"[{part})" for part in PAGE.read_text().split("[") if "](../tests/" in part]

    assert [link for link in links if not named_tests(link)] == []


def test_a_test_that_has_gone_is_noticed():
    (gone,) = named_tests("[`gone`](../tests/cli/test_promised_tests.py)")

    assert not exists(gone)
