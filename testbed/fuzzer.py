"""Builds and runs the fuzzer of tests/fuzz. As a program, it runs each target for some minutes."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testbed import REPOSITORY
from testbed.fuzz_seeds import TARGETS, dictionary, seeds
from testbed.programs import TierUnavailableError

BUILD = Path(os.environ.get("ALLOT_BUILD", REPOSITORY / "build"))
# The time limit for a sample is the program's own, which counts CPU time.
FLAGS = ["-timeout=0", "-rss_limit_mb=2048", "-len_control=20", "-print_final_stats=1"]
ENVIRONMENT = os.environ | {"UBSAN_OPTIONS": "print_stacktrace=1"}
LOG_TAIL_BYTES = 6000


@dataclass(frozen=True)
class Run:
    passed: bool
    log: str
    wall_s: float
    cpu_s: float

    def figure(self, label: str) -> int:
        """The last number that libFuzzer gave under this label."""
        return int(["0", *re.findall(rf"{label}: +(\d+)", self.log)][-1])

    @property
    def executions(self) -> int:
        return self.figure("number_of_executed_units")

    @property
    def ending(self) -> str:
        return self.log[-LOG_TAIL_BYTES:]


def build(*, is_quick: bool) -> Path:
    """A quick build has counters only in src/base, and takes the rest from the ordinary one."""
    if not shutil.which("clang"):
        raise TierUnavailableError("the fuzzer needs clang: run `scripts/install-packages fuzz`")
    folder = BUILD / ("fuzz-quick" if is_quick else "fuzz-whole")
    core = BUILD / "liballot-core.a" if is_quick else ""
    options = ["CMAKE_C_COMPILER=clang", "CMAKE_BUILD_TYPE=None", "CMAKE_RULE_MESSAGES=OFF"]
    options += ["ALLOT_TESTS=ON", "ALLOT_SANITIZE=ON", f"ALLOT_FUZZ_CORE={core}"]
    for arguments in (
        ["-S", str(REPOSITORY), "-B", str(folder), *(f"-D{each}" for each in options)],
        ["--build", str(folder), "--parallel", str(os.cpu_count()), "--target", "allot-fuzz"],
    ):
        subprocess.run(["cmake", *arguments], stdout=subprocess.DEVNULL, check=True)
    return folder / "tests" / "fuzz" / "allot-fuzz"


def run(program: Path, target: str, folder: Path, *flags: str) -> Run:
    """The corpus grows in `folder`, and a failing sample is left there."""
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    (folder / "words").write_text(dictionary(target))
    command = [str(program), f"--target={target}", *FLAGS, *flags, str(corpus)]
    command += [f"-max_len={TARGETS[target].bytes_max}", f"-dict={folder}/words"]
    command += [f"-artifact_prefix={folder}/"]
    began = time.monotonic()
    with (folder / "log").open("w+", errors="replace") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=ENVIRONMENT)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        log.seek(0)
        cpu_s = usage.ru_utime + usage.ru_stime
        return Run(process.returncode == 0, log.read(), time.monotonic() - began, cpu_s)


def run_and_report(program: Path, target: str, folder: Path, seconds: int) -> bool:
    result = run(program, target, folder / target, f"-max_total_time={seconds}")
    print(
        f"{target:11} {'passed' if result.passed else 'FAILED'}: {result.wall_s:.0f} s,"
        f" {result.cpu_s:.0f} s of CPU, {result.executions:,} samples,"
        f" {result.figure('cov'):,} edges",
        *([] if result.passed else [result.ending]),
        sep="\n",
        flush=True,
    )
    return result.passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=TARGETS, help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at once")
    parser.add_argument("--folder", type=Path, default=BUILD / "fuzz", help="for the corpora")
    options = parser.parse_args()
    program = build(is_quick=False)
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = [
            pool.submit(run_and_report, program, target, options.folder, options.seconds)
            for target in options.target or TARGETS
        ]
    return 0 if all(each.result() for each in runs) else 1


if __name__ == "__main__":
    sys.exit(main())
