"""docs/reliability.md names only tests that exist, and `make promises` judges by all of them."""

import subprocess
import sys

from testbed import REPOSITORY
from tests.promises import PAGE, claimed_tests

SAMPLE_PAGE = """
# Title
1. **Kept.** By [`passes`](../tests/a/test_b.py).
2. **Broken**, as [`passes`](../tests/a/test_b.py) and
   [`fails_at_its_end`](../tests/a/test_b.py) show.
## Skipped
[A whole file](../tests/a/test_c.py)
## Gone
[`passes`](../tests/a/test_b.py), [`gone`](../tests/a/test_b.py)
"""
SAMPLE_FILES = {
    "conftest.py": f"""
from tests.promises import Promises
def pytest_configure(config): config.pluginmanager.register(Promises({SAMPLE_PAGE!r}))
""",
    "tests/a/test_b.py": """
import pytest
@pytest.fixture
def closing_check(): yield; assert False
@pytest.mark.parametrize("case", "xy")
def test_passes(case): pass
def test_fails_at_its_end(closing_check): pass
def test_passes_not_and_is_not_linked(): assert False
""",
    "tests/a/test_c.py": """
import pytest
def test_runs(): pass
def test_cannot_run(): pytest.skip()
""",
}


def exists(test):
    file, _, name = test.partition("::")
    path = REPOSITORY / file
    return path.is_file() and (not name or f"\ndef {name}(" in path.read_text())


def test_every_named_test_exists():
    tests = set().union(*claimed_tests(PAGE.read_text()).values())

    assert [each for each in tests if not exists(each)] == []
    assert not exists("tests/cli/test_promises.py::test_gone")


def test_every_promise_has_tests():
    assert {claim[0] for claim in claimed_tests(PAGE.read_text())} >= set("123456")


def test_no_link_to_a_test_is_passed_over():
    links = [f"[{part})" for part in PAGE.read_text().split("[") if "](../tests/" in part]

    assert [link for link in links if not claimed_tests(f"# Claim\n{link}")] == []


def test_a_claim_holds_only_if_all_its_tests_have_passed(tmp_path):
    for name, text in SAMPLE_FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    command = [sys.executable, "-P", "-m", "pytest", "--tb=no"]
    env = {"PYTHONPATH": str(REPOSITORY)}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert result.stdout.partition("reliability.md")[2].splitlines()[1:5] == [
        "held        1. Kept (2 passed)",
        "FAILED      2. Broken (2 passed, 1 failed)",
        "INCOMPLETE  Skipped (1 passed, 1 skipped)",
        "INCOMPLETE  Gone (2 passed, 1 not run)",
    ]
    assert "not_linked" not in result.stdout
