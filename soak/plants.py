"""Plants the bugs of plants.toml in the fault simulation, one at a time, to see each caught."""

import re
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from soak import seeds
from testbed.allot import binary

SOURCES = Path(__file__).resolve().parent.parent / "src"
SEEDS = range(1, 4001)


class PlantError(Exception):
    """The bug could not be planted."""


@dataclass(frozen=True)
class Plant:
    name: str
    file: str
    right: str
    wrong: str
    finding: str
    needs_operator: bool = False

    def spoil(self) -> str:
        source = (SOURCES / self.file).read_text()
        if (count := source.count(self.right)) != 1:
            raise PlantError(
                f"soak/plants.toml, {self.name}: src/{self.file} has {self.right!r} "
                f"{count} times, and not once"
            )
        return source.replace(self.right, self.wrong)


def load() -> dict[str, Plant]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return {name: Plant(name, **fields) for name, fields in table.items()}


def _build(plant: Plant) -> Path:
    folder = seeds.simulation().parent
    (folder / "spoilt.c").write_text(plant.spoil())
    command = ["cmake", "--build", str(binary().parent), "--target", "spoilt-simulation"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise PlantError(f"{plant.name} does not build:\n{result.stdout}{result.stderr}")
    return folder / "spoilt-simulation"


def catch(plant: Plant, chosen: range = SEEDS) -> tuple[int, str] | None:
    """The first seed that has the finding with the bug and passes without it, and why it fails."""
    program = _build(plant)
    for seed in chosen:
        if seeds.has_operator(seed) != plant.needs_operator:
            continue  # Those with the operator cost most.
        alone = range(seed, seed + 1)
        why = seeds.run(alone, program).failures.get(seed, "")
        if re.search(plant.finding, why) and not seeds.run(alone).failures:
            return seed, why
    return None
