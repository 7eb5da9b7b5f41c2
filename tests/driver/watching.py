"""Running `allot cards` against the stand-in driver."""

import contextlib
import json
import os
from pathlib import Path

from testbed.allot import binary
from testbed.commands import allot
from testbed.processes import Process


def look(gpus, status=0):
    output, _ = allot("cards", "-o", "json", *gpus.flags, env=os.environ | gpus.env, status=status)
    return json.loads(output)


def healths(machine):
    return [card["health"] for card in machine["cards"]]


class Watch(Process):
    def __init__(self, gpus, *flags, env=None):
        command = (binary(), "cards", "-o", "json", "--watch-for=1h", "--recovery-time=200ms")
        log_file = gpus.folder / "cards.log"
        super().__init__((*command, *gpus.flags, *flags), log_file, gpus.env | (env or {}))
        self._passed = 0

    def history(self):
        lines = self.log().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n"]

    def until(self, condition, what="a change"):
        """The first state that meets the condition, from the one that was last returned on."""

        def probe():
            states = list(enumerate(self.history()))[self._passed :]
            return next((each for each in states if condition(each[1])), None)

        self._passed, machine = self.wait_until(probe, what)
        return machine

    def until_health(self, *expected):
        return self.until(lambda machine: healths(machine) == list(expected), str(expected))

    def ever(self, position):
        """Every health that a card has had."""
        return {each for machine in self.history() for each in healths(machine)[position:][:1]}

    def helpers(self):
        return [int(each.name) for each in Path("/proc").glob("[0-9]*") if parent(each) == self.pid]


def status_fields(process):
    with contextlib.suppress(OSError):
        return (process / "stat").read_text().rpartition(")")[2].split()
    return ["gone", "0"]


def parent(process):
    return int(status_fields(process)[1])


def is_running(pid):
    return status_fields(Path("/proc") / str(pid))[0] not in ("gone", "Z")
