"""Plants bugs in the fault simulation, runs many seeds of it, and looks for growth under Jobs."""

import argparse
import fnmatch
import os
import sys
import time

from soak import growth, plants, seeds
from testbed import programs
from testbed.processes import exit_on_signals

SEEDS_PER_REPORT = 1000
WAVES_PER_REPORT = 10


def _say(line: str) -> None:
    print(line, flush=True)


def soak_plants(pattern: str) -> bool:
    chosen = [plant for name, plant in plants.load().items() if fnmatch.fnmatch(name, pattern)]
    if not chosen:
        raise plants.PlantError(f"--plants: no bug in soak/plants.toml is named {pattern}")
    caught = 0
    for plant in chosen:
        if found := plants.catch(plant):
            seed, why = found
            caught += 1
            _say(f"{plant.name}: seed {seed} fails {why.splitlines()[0]}")
        else:
            _say(f"{plant.name}: NOT CAUGHT up to seed {plants.SEEDS[-1]}")
    _say(f"{caught} of {len(chosen)} planted bugs were caught")
    return caught == len(chosen)


def soak_seeds(chosen: range, cores: int) -> bool:
    outcome = seeds.Outcome()
    cpu_before = os.times()
    for number, batch in enumerate(seeds.run_across(chosen, cores), start=1):
        outcome.add(batch)
        for seed, why in batch.failures.items():
            _say(f"seed {seed} fails {why}\n  replay: {seeds.simulation()} {seed}")
        if (done := number * seeds.SEEDS_PER_PROCESS) % SEEDS_PER_REPORT == 0:
            _say(f"{min(done, len(chosen))} seeds, {len(outcome.failures)} failed")
    cpu = os.times()
    seconds = cpu.children_user + cpu.children_system
    seconds -= cpu_before.children_user + cpu_before.children_system
    for name, count in outcome.counts.items():
        _say(f"{count:>12,} {name}")
    _say(
        f"seeds {chosen[0]} to {chosen[-1]}: {len(outcome.failures)} failed, "
        f"in {seconds:.0f} s of CPU time"
    )
    return not outcome.failures


def soak_jobs(jobs: int) -> bool:
    began = time.monotonic()
    readings: growth.Readings = {}
    for waves, readings in enumerate(growth.run(jobs), start=1):
        if waves % WAVES_PER_REPORT == 0:
            memory = (values[-1] for key, values in readings.items() if key[1] == growth.MEMORY)
            _say(f"{waves * growth.JOBS_PER_WAVE} Jobs, {growth.MEMORY}: {list(memory)}")
    for (process, measure), values in readings.items():
        early, late = growth.levels(values)
        _say(f"{process:<20}{early:>8} ->{late:>8} {measure}")
    findings = growth.findings(readings)
    seconds = time.monotonic() - began
    _say(f"{jobs} Jobs in {seconds:.0f} s: {'; '.join(findings) or 'nothing has grown'}")
    return not findings


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m soak",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--plants", default="*", help="a pattern of their names; '' for none")
    parser.add_argument("--seeds", type=int, default=100_000, help="how many; 0 for none")
    parser.add_argument("--first-seed", type=int, default=1, help="where they begin")
    parser.add_argument("--cores", type=int, default=cores, help="for the seeds")
    parser.add_argument("--jobs", type=int, default=50_000, help="how many; 0 for none")
    arguments = parser.parse_args()
    least = growth.WAVES_LEAST * growth.JOBS_PER_WAVE
    if arguments.jobs and (arguments.jobs < least or arguments.jobs % growth.JOBS_PER_WAVE):
        parser.error(f"--jobs must be 0, or a multiple of {growth.JOBS_PER_WAVE} from {least} up")
    if arguments.seeds < 0 or arguments.first_seed < 0 or arguments.cores < 1:
        parser.error("--seeds and --first-seed must be at least 0, and --cores at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    exit_on_signals()
    chosen = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    try:
        ok = not arguments.plants or soak_plants(arguments.plants)
        ok &= not chosen or soak_seeds(chosen, arguments.cores)
        ok &= not arguments.jobs or soak_jobs(arguments.jobs)
    except (plants.PlantError, programs.TierUnavailableError, OSError) as error:
        sys.exit(str(error))
    sys.exit(0 if ok else 1)


if __name__ == "__main__":
    main()
