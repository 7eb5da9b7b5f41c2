"""Prints the tests that docs/reliability.md links to, as arguments for pytest."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reliability.md"
# A link's text is one test's name without `test_`, or else the link stands for its whole file.
LINK = re.compile(r"\[(?:`(\w+)`|[^]]+)\]\(\.\./(tests/[\w/]+/test_\w+\.py)\)")


def named_tests(page: str) -> list[str]:
    tests = {f"{file}::test_{name}" if name else file for name, file in LINK.findall(page)}
    return sorted(each for each in tests if "::" not in each or each.split("::")[0] not in tests)


if __name__ == "__main__":
    print("\n".join(named_tests(PAGE.read_text())))
