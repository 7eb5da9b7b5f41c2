"""Runs each cmocka test of the C programs beside this file, so that one command counts them all."""

import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("ALLOT_BUILD", HERE.parents[1] / "build"))
CASES = [
    (source.stem, case)
    for source in sorted(HERE.glob("test_*.c"))
    for case in re.findall(r"cmocka_unit_test\(\s*(\w+)\)", source.read_text())
]


@pytest.mark.parametrize(("program", "case"), CASES)
def test_c(program, case):
    result = subprocess.run(
        [BUILD / "tests" / "unit" / program, case],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    assert result.returncode == 0, result.stdout
    assert "[  PASSED  ] 1 test(s)" in result.stdout
