"""Finds outside programs: in allot's cache, on PATH, or by installing them from conda-forge."""

import fcntl
import functools
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DEFAULT_MINOR = "1.34"
OLDEST_MINOR = "1.25"
CONDA_CLIENTS = ("micromamba", "mamba", "conda")
ETCD_MAJOR = "3"
NVML_VERSION = "13.2"
HELM_MAJOR = "4"
VERSION_ARGUMENTS = {"kubectl": ["version", "--client"], "helm": ["version", "--short"]}


class TierUnavailableError(Exception):
    """A group of checks cannot run on this machine. The message says how to get it."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "allot"


@dataclass(frozen=True)
class Toolset:
    """Programs that are installed together."""

    tier: str
    folder_name: str
    packages: tuple[str, ...]
    versions: dict[str, str]  # By program: the leading components its version must have.
    files: tuple[str, ...] = ()  # Patterns, for what is not a program. Only the cache has these.

    @property
    def prefix(self) -> Path:
        return cache_folder() / self.folder_name

    @property
    def unfinished_marker(self) -> Path:
        """Exists from before an install starts until it has succeeded."""
        return self.prefix.with_name(f"{self.folder_name}.unfinished")


@functools.cache
def kubernetes(minor: str = DEFAULT_MINOR) -> dict[str, Path]:
    """The control plane's programs by name. Only the default version comes with kubectl."""
    packages = [f"kubernetes-server={minor}", "etcd"]
    names = ["kube-apiserver", "kube-scheduler", "kube-controller-manager"]
    if minor == DEFAULT_MINOR:
        packages.append(f"kubernetes-client={minor}")
        names.append("kubectl")
    versions = dict.fromkeys(names, minor) | {"etcd": ETCD_MAJOR}
    tier = f"the cluster tier (Kubernetes {minor})"
    return locate(Toolset(tier, f"kubernetes-{minor}", tuple(packages), versions))


@functools.cache
def kubelet(minor: str = DEFAULT_MINOR) -> Path:
    tier = f"the node tier (Kubernetes {minor})"
    toolset = Toolset(tier, f"kubelet-{minor}", (f"kubernetes-node={minor}",), {"kubelet": minor})
    return locate(toolset)["kubelet"]


@functools.cache
def helm(major: str = HELM_MAJOR) -> Path:
    packages = (f"kubernetes-helm={major}",)
    return locate(Toolset("the chart's tests", f"helm-{major}", packages, {"helm": major}))["helm"]


@functools.cache
def nvml_header() -> Path:
    pattern = "targets/*/include/nvml.h"
    packages = (f"cuda-nvml-dev={NVML_VERSION}",)
    toolset = Toolset("the NVML header check", f"nvml-{NVML_VERSION}", packages, {}, (pattern,))
    return locate(toolset)[pattern]


def locate(toolset: Toolset) -> dict[str, Path]:
    return _in_cache(toolset) or _search(toolset, os.environ.get("PATH", "")) or install(toolset)


def install(toolset: Toolset) -> dict[str, Path]:
    """Fill the cache, unless a parallel test worker has done so meanwhile."""
    toolset.prefix.parent.mkdir(parents=True, exist_ok=True)
    with toolset.prefix.with_name(f"{toolset.folder_name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _in_cache(toolset):
            _create_environment(toolset)
        if found := _in_cache(toolset):
            return found
    raise _unavailable(toolset, f"{toolset.prefix} lacks a program after installing")


def _create_environment(toolset: Toolset) -> None:
    client = next(filter(None, map(shutil.which, CONDA_CLIENTS)), None)
    if client is None:
        raise _unavailable(toolset, "its programs are missing and so is a conda client")
    packages = " ".join(toolset.packages)
    print(f"Installing {packages} from conda-forge into {toolset.prefix}", file=sys.stderr)
    toolset.unfinished_marker.touch()
    shutil.rmtree(toolset.prefix, ignore_errors=True)
    command = [client, "create", "--yes", "--quiet", "--prefix", str(toolset.prefix)]
    command += ["--override-channels", "--channel", "conda-forge", *toolset.packages]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise _unavailable(toolset, f"{client} failed ({result.stderr.strip()})")
    toolset.unfinished_marker.unlink()


def _unavailable(toolset: Toolset, why: str) -> TierUnavailableError:
    programs = ", ".join(f"{name} {version}" for name, version in toolset.versions.items())
    otherwise = f", or put these on PATH: {programs}" if programs else ""
    return TierUnavailableError(
        f"{toolset.tier} cannot run: {why}. Install one of {', '.join(CONDA_CLIENTS)} "
        f"with access to conda-forge{otherwise}."
    )


def _in_cache(toolset: Toolset) -> dict[str, Path] | None:
    if toolset.unfinished_marker.exists():
        return None
    files = {each: path for each in toolset.files for path in toolset.prefix.glob(each)}
    found = _search(toolset, str(toolset.prefix / "bin"))
    return found | files if found is not None and len(files) == len(toolset.files) else None


def _search(toolset: Toolset, search_path: str) -> dict[str, Path] | None:
    found = {}
    for name, version in toolset.versions.items():
        program = shutil.which(name, path=search_path)
        if program is None or not _version_of(program).startswith(f"{version}."):
            return None
        found[name] = Path(program)
    return found


def _version_of(program: str) -> str:
    arguments = VERSION_ARGUMENTS.get(Path(program).name, ["--version"])
    result = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    version = re.search(r"\d+\.\d+\.\d+", result.stdout)
    return version[0] if version else ""
