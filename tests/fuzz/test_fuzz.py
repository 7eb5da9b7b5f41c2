"""A short, seeded run of each fuzz target. `make fuzz` runs the long ones."""

import pytest

from testbed import fuzzer
from testbed.fuzz_seeds import TARGETS

# Compared values include addresses, and reloading goes by the clock.
REPEATABLE = ["-seed=1", "-use_cmp=0", "-reload=0"]
# About a second of CPU time each.
SAMPLES = {
    "json": 30000,
    "yaml": 3000,
    "quantity": 60000,
    "objects": 900,
    "csv": 15000,
    "expressions": 15000,
    "operator": 150,
    "grpc": 3000,
    "http": 1500,
    "limiter": 1500,
}


@pytest.fixture(scope="module")
def program():
    return fuzzer.build(is_quick=True)


@pytest.mark.parametrize("target", TARGETS)
def test_no_sample_breaks_a_parser(program, target, tmp_path):
    run = fuzzer.run(program, target, tmp_path, *REPEATABLE, f"-runs={SAMPLES[target]}")
    assert run.passed, run.ending
    assert run.executions >= SAMPLES[target]
