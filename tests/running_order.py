"""In which order the workers are given the test files, and which files go to the same worker."""

from xdist.scheduler import LoadFileScheduling

# These take a minute or more. If one of them came late, the other workers would sit idle.
LONG = (
    "tests/cluster/differential/",
    "tests/gpu_operator/",
    "tests/simulation/",
    "tests/fuzz/",
    "tests/node/",
    "tests/cluster/test_every_role.py",
    "tests/cluster/test_entry_points.py",
    "tests/cluster/test_node_locks.py",
    "tests/cluster/test_controller.py",
    "tests/release/",
)
# The files of each folder share a node or a cluster, which every worker would start for itself.
KEPT_TOGETHER = ("tests/node/in_turns/", "tests/gpu_operator/")


def _file_of(test_id):
    return test_id.partition("::")[0]


def in_running_order(items):
    """A control plane costs CPU even when idle, so a worker starts its second one late."""
    on_batch_plane = {_file_of(each.nodeid) for each in items if "batch_plane" in each.fixturenames}

    def rank(item):
        file = _file_of(item.nodeid)
        length = next((at for at, start in enumerate(LONG) if file.startswith(start)), len(LONG))
        is_short = not file.startswith("tests/cluster/")
        return length, is_short, file in on_batch_plane

    return sorted(items, key=rank)


class FileScheduling(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return next(filter(nodeid.startswith, KEPT_TOGETHER), _file_of(nodeid))
