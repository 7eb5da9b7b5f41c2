"""A pytest plugin that names the files that took longest, when `--durations` is given."""

from collections import Counter


class SlowestFiles:
    def __init__(self, count):
        self._count = count
        self._seconds = Counter()

    def pytest_runtest_logreport(self, report):
        self._seconds[report.nodeid.partition("::")[0]] += report.duration

    def pytest_terminal_summary(self, terminalreporter):
        title = f"slowest files, of {self._seconds.total():.0f}s in all workers"
        terminalreporter.write_sep("-", title)
        for file, seconds in self._seconds.most_common(self._count or None):
            terminalreporter.write_line(f"{seconds:.0f}s {file}")
