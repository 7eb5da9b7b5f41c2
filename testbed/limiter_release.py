"""Builds the limiter against glibc 2.17, so that it loads in every image that CUDA runs in."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from testbed import REPOSITORY
from testbed.programs import TierUnavailableError, Toolset, locate

GLIBC = "2.17"
LOADER = "*-conda-linux-gnu/sysroot/lib64/ld-linux-*.so.?"
CONDA_PLATFORM = "linux-64" if platform.machine() == "x86_64" else f"linux-{platform.machine()}"
SYSROOT = Toolset(
    "the limiter's release build",
    f"glibc-{GLIBC}",
    (f"sysroot_{CONDA_PLATFORM}={GLIBC}",),
    {},
    (LOADER,),
)


def loader() -> Path:
    """That glibc's dynamic loader. Its libraries lie beside it."""
    return locate(SYSROOT)[LOADER]


def build(folder: Path, *test_targets: str) -> Path:
    options = [f"-DALLOT_SYSROOT={loader().parent.parent}", f"-DALLOT_TESTS={bool(test_targets)}"]
    jobs = str(len(os.sched_getaffinity(0)))
    for command in (
        ["-S", str(REPOSITORY), "-B", str(folder), *options],
        ["--build", str(folder), "--parallel", jobs, "--target", "allot-limiter", *test_targets],
    ):
        subprocess.run(["cmake", *command], check=True, stdout=subprocess.DEVNULL)
    return folder / "liballot-limiter.so"


if __name__ == "__main__":
    try:
        print(build(Path(sys.argv[1])))
    except (TierUnavailableError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
