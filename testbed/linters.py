"""Prints the folder that holds ruff, mypy and biome, installing them first if need be."""

import sys
from pathlib import Path

from testbed.programs import TierUnavailableError, Toolset, install, locate

# Pinned, because a new minor version may format or judge the same code differently.
VERSIONS = {"ruff": "0.16", "mypy": "2.3", "biome": "2.4"}
LINTERS = Toolset(
    tier="the lint tier",
    folder_name="linters",
    packages=tuple(f"{name}={version}" for name, version in VERSIONS.items()),
    versions=VERSIONS,
)


def bin_folder() -> Path:
    found = locate(LINTERS)
    if len({program.parent for program in found.values()}) > 1:
        found = install(LINTERS)
    return found["ruff"].parent


if __name__ == "__main__":
    try:
        print(bin_folder())
    except TierUnavailableError as error:
        sys.exit(str(error))
