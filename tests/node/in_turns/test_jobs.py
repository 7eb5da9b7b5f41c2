"""Volcano's Jobs on a real kubelet."""

from testbed import volcano
from testbed.jobs import job, policy, task
from testbed.real_node import shell

REPORT = """
echo "$(hostname) $VC_TASK_INDEX $RANK/$WORLD_SIZE $MASTER_ADDR $VC_WORKER_NUM $VC_WORKER_HOSTS"
cat /etc/volcano/worker.host; echo
cut -d' ' -f1 /root/.ssh/authorized_keys
stat -Lc %a /root/.ssh/id_rsa
"""


def running(name, replicas, script):
    return task(name, replicas, pod_spec={"containers": [shell(script)]})


def test_one_job_reads_what_its_plugins_wrote_and_another_fails_for_good(cluster):
    volcano.install_crds(cluster.api)
    cluster.start()
    cluster.start_controller()
    plugins = {"env": [], "ssh": [], "pytorch": []}
    restart = [policy("RestartJob", exit_code=7)]

    cluster.create(
        job("good", running("master", 1, REPORT), running("worker", 2, REPORT), plugins=plugins),
        job("bad", running("main", 1, "echo giving up; exit 7"), policies=restart, maxRetry=2),
    )

    cluster.wait_for_job("good", "Completed", succeeded=3)
    hosts = ["good-worker-0.good", "good-worker-1.good"]
    for rank, name in enumerate(("good-master-0", "good-worker-0", "good-worker-1")):
        assert cluster.node.log(name).splitlines() == [
            f"{name} {name[-1]} {rank}/3 good-master-0.good 2 {','.join(hosts)}",
            *hosts,
            "ssh-rsa",
            "600",
        ]

    cluster.wait_for_job("bad", "Failed", retryCount=2)
    assert len({each["metadata"]["uid"] for each in cluster.versions_of("bad-main-0")}) == 2
    assert cluster.node.log("bad-main-0") == "giving up\n"
