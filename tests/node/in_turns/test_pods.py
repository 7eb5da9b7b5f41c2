"""Pods that allot binds run on a real kubelet."""

from testbed.manifests import pod
from testbed.real_node import shell


def test_a_pod_that_allot_binds_runs_and_its_log_is_read(cluster):
    greeter = shell('echo "hello from $(hostname)"')
    cluster.start()

    cluster.place(pod("greeter", containers=[greeter], restartPolicy="Never"))

    cluster.wait_for_pod_phase("greeter", "Succeeded")
    assert cluster.node.log("greeter") == "hello from greeter\n"
