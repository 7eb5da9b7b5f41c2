"""Runs those of allot's commands that print and exit."""

import subprocess
from collections.abc import Mapping

from testbed.allot import binary

PATIENCE_SECONDS = 120


def allot(
    *arguments: object,
    stdin: bytes | str = b"",
    status: int = 0,
    env: Mapping[str, str] | None = None,
    called: str = "allot",
) -> tuple[str, str]:
    """Returns its standard output and standard error. `called` stands for the name of a link."""
    result = subprocess.run(
        [called, *map(str, arguments)],
        executable=binary(),
        input=stdin if isinstance(stdin, bytes) else stdin.encode(),
        capture_output=True,
        timeout=PATIENCE_SECONDS,
        check=False,
        env=env,
    )
    output, errors = result.stdout.decode(), result.stderr.decode()
    assert "Sanitizer" not in errors, errors
    assert "runtime error" not in errors, errors
    assert result.returncode == status, errors
    return output, errors
