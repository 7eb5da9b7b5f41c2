"""The release build, and running the commands that docs/install.md shows."""

import fcntl
import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

from testbed import REPOSITORY, programs
from testbed.allot import binary
from testbed.manual import Page
from testbed.processes import isolated_environment

PAGE = REPOSITORY / "docs" / "install.md"
CHART = REPOSITORY / "deploy" / "chart"
PATIENCE_SECONDS = 900  # Enough to compile everything.
DEMO_RESULT = re.compile(r"^Pods: \d+ placed", re.MULTILINE)
AS_ONESELF = 'sudo() { "$@"; }'


def cached(build, option):
    cache = build / "CMakeCache.txt"
    found = cache.exists() and re.search(rf"^{option}:BOOL=(\w+)", cache.read_text(), re.MULTILINE)
    return found[1] if found else None


@functools.cache
def release_build():
    """The build under test, or where that has sanitizers, the one that `make` has left."""
    for build in (binary().parent, REPOSITORY / "build"):
        if cached(build, "ALLOT_SANITIZE") == "OFF" and (build / "allot").exists():
            return build
    raise programs.TierUnavailableError("the tests of packages need a release build: run `make`")


def blocks_under(heading):
    return Page("install.md").commands(heading)


def run(script, home, *, prelude=AS_ONESELF, inside=(), **variables):
    """In the checkout, with the release build for build/. Returns the standard output."""
    build = release_build()
    env = {k: v for k, v in isolated_environment(home).items() if not k.startswith("MAKE")}
    # With the options that it was made with, make finds nothing to compile.
    env |= {"BUILD": str(build), "SANITIZE": "OFF", "WERROR": cached(build, "ALLOT_WERROR")}
    env |= {name: str(value) for name, value in variables.items()}
    script = re.sub(r"\bbuild/", f"{os.path.relpath(build, REPOSITORY)}/", script)
    with (build / "tests.lock").open("w") as lock:
        if "make " in script:  # Parallel test workers must not configure it at once.
            fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.check_output(
            [*inside, "bash", "-euo", "pipefail", "-c", f"{prelude}\n{script}"],
            cwd=REPOSITORY,
            env=env,
            text=True,
            timeout=PATIENCE_SECONDS,
        )


def path_with(*files):
    return os.pathsep.join([*(str(each.parent) for each in files), os.environ["PATH"]])


@functools.cache
def image():
    with tempfile.TemporaryDirectory() as home:
        run(blocks_under("On a cluster")[0], Path(home))
    return release_build() / "allot-image.tar"


def need_root_and_debian():
    if os.geteuid() != 0 or not Path("/etc/debian_version").exists():
        raise programs.TierUnavailableError("trying the package or the image needs root, on Debian")
