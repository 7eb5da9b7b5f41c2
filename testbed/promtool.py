"""Prometheus' checker of rules and of metrics pages."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from testbed.programs import TierUnavailableError, cache_folder

PACKAGE = "prometheus"


@functools.cache
def program() -> Path:
    """From PATH, or else out of Debian's package. To install that would start a server."""
    cached = cache_folder() / "promtool"
    if found := shutil.which("promtool"):
        return Path(found)
    if not cached.exists():
        _unpack(cached)
    return cached


def _unpack(destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    script = f"apt-get download -qq {PACKAGE} && dpkg-deb --extract {PACKAGE}_*.deb ."
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        result = subprocess.run(
            ["sh", "-c", script], cwd=folder, capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            raise TierUnavailableError(
                f"the checks of metrics cannot run: {result.stderr.strip()}. "
                "Run apt-get update, or put promtool on PATH."
            )
        Path(folder, "usr/bin/promtool").replace(destination)


def run(*arguments: str | Path, stdin: str = "") -> tuple[int, str]:
    """Returns the exit status, and all that it printed."""
    result = subprocess.run(
        [program(), *arguments], input=stdin, capture_output=True, text=True, check=False
    )
    return result.returncode, result.stdout + result.stderr
