"""A pytest plugin that runs the tests that docs/reliability.md links to, and judges its claims."""

import re
from collections import Counter

from testbed import REPOSITORY

PAGE = REPOSITORY / "docs" / "reliability.md"
# A heading, or the words in bold that start a numbered promise.
CLAIM = re.compile(r"^(?:#+ (.*)|(\d\. \*\*.*?)\*\*)", re.MULTILINE)
# A link's text is one test's name without `test_`, or else the link stands for its whole file.
LINK = re.compile(r"\[(?:`(\w+)`|[^]]+)\]\(\.\./(tests/[\w/]+/test_\w+\.py)\)")


def claimed_tests(page):
    """A link belongs to the last claim before it."""
    starts = list(CLAIM.finditer(page))
    ends = [each.start() for each in starts[1:]] + [len(page)]
    links = {
        start[start.lastindex].replace("**", "").rstrip("."): LINK.findall(page, start.start(), end)
        for start, end in zip(starts, ends, strict=True)
    }
    return {
        claim: {f"{file}::test_{name}" if name else file for name, file in found}
        for claim, found in links.items()
        if found
    }


def _names_of(test_id):
    """The two ways in which a link can name a test."""
    return {test_id.partition("::")[0], test_id.partition("[")[0]}


def _verdict(counts):
    if counts["failed"]:
        return "FAILED"
    return "held" if set(counts) == {"passed"} else "INCOMPLETE"


class Promises:
    def __init__(self, page):
        self._claims = claimed_tests(page)
        self._outcomes = {}

    def pytest_collection_modifyitems(self, items):
        linked = set().union(*self._claims.values())
        items[:] = [each for each in items if _names_of(each.nodeid) & linked]

    def pytest_runtest_logreport(self, report):
        """The checks that end a test can still fail it, and nothing can redeem it."""
        if not report.passed or report.when == "call":
            self._outcomes[report.nodeid] = report.outcome

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.write_sep("-", str(PAGE.relative_to(REPOSITORY)))
        for claim, tests in self._claims.items():
            counts = self._counts(tests)
            tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
            terminalreporter.write_line(f"{_verdict(counts):<12}{claim} ({tally})")

    def _counts(self, tests):
        ran = {test_id: _names_of(test_id) & tests for test_id in self._outcomes}
        counts = Counter(self._outcomes[test_id] for test_id, names in ran.items() if names)
        return counts + Counter({"not run": len(tests.difference(*ran.values()))})
