"""What plugins and volumes add to a Job's pods, and the objects that they need beside them."""

import base64
import json
import subprocess

import pytest

from testbed.api import object_path
from testbed.jobs import JOB_NAME, job, policy, task
from testbed.manifests import container

from .scenario import remove

CORE = "/api/v1/namespaces/default"
NETWORK_POLICIES = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies"
CLAIMS = f"{CORE}/persistentvolumeclaims"
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
WITH_INIT = {"initContainers": [container("init", {})]}
SSH_PREAMBLE = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
GIVEN_KEYS = ["--ssh-private-key=private", "--ssh-public-key", "public"]


@pytest.fixture
def cluster(job_cluster):
    job_cluster.start_controller()
    return job_cluster


def run(cluster, *manifests):
    """Returns the specs of all their pods, by name."""
    cluster.create(*manifests)
    pods = {}
    for manifest in manifests:
        name = manifest["metadata"]["name"]
        cluster.admit_job(name)
        size = sum(each["replicas"] for each in manifest["spec"]["tasks"])
        pods |= cluster.wait_for_job_pods(name, size)
    return {name: each["spec"] for name, each in pods.items()}


def main(spec):
    return spec["containers"][0]


def init(spec):
    return spec["initContainers"][0]


def env(of):
    """Only what is given as text."""
    return {
        each["name"]: each.get("value") for each in of.get("env", []) if "valueFrom" not in each
    }


def ports(of):
    return [(each.get("name"), each["containerPort"]) for each in of.get("ports", [])]


def mounts(of):
    return {each["mountPath"]: each for each in of.get("volumeMounts", [])}


def volumes(spec):
    return {each["name"]: each for each in spec["volumes"]}


def selector(name):
    return {JOB_NAME: name, "volcano.sh/job-namespace": "default"}


def secret_data(cluster, name):
    data = cluster.api.get(f"{CORE}/secrets/{name}-ssh")["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


def host_blocks(name, *hosts, port=22):
    return "".join(f"Host {host}\n  HostName {host}.{name}\n  Port {port}\n" for host in hosts)


def plugin_paths(name):
    return [
        f"{CORE}/configmaps/{name}-svc",
        f"{CORE}/secrets/{name}-ssh",
        f"{CORE}/services/{name}",
        f"{NETWORK_POLICIES}/{name}",
    ]


def test_env_and_svc_tell_each_pod_its_index_and_its_peers(cluster):
    switches = ["--publish-not-ready-addresses", "-disable-network-policy=true"]
    fixed = {"hostname": "only", "subdomain": "mine"}
    pods = run(
        cluster,
        job("j", task("a-b", 2, pod_spec=WITH_INIT), plugins={"env": [], "svc": []}),
        job(
            "k",
            task("t", 2, pod_spec=fixed),
            plugins={"svc": [*switches, "--inject-hosts-env=false"]},
        ),
    )

    spec = pods["j-a-b-1"]
    assert (spec["hostname"], spec["subdomain"]) == ("j-a-b-1", "j")
    assert volumes(spec)["j-svc"]["configMap"]["name"] == "j-svc"
    for each in (main(spec), init(spec)):
        assert env(each) == {"VC_TASK_INDEX": "1", "VK_TASK_INDEX": "1"}
        assert each["env"][2:] == [
            {"name": key, "valueFrom": {"configMapKeyRef": {"name": "j-svc", "key": key}}}
            for key in ("VC_A_B_HOSTS", "VC_A_B_NUM")
        ]
        assert mounts(each)["/etc/volcano"]["name"] == "j-svc"
    assert cluster.api.get(f"{CORE}/configmaps/j-svc")["data"] == {
        "a_b.host": "j-a-b-0.j\nj-a-b-1.j",
        "VC_A_B_HOSTS": "j-a-b-0.j,j-a-b-1.j",
        "VC_A_B_NUM": "2",
    }
    service = cluster.api.get(f"{CORE}/services/j")["spec"]
    assert (service["clusterIP"], service["selector"]) == ("None", selector("j"))
    assert not service.keys() & {"ports", "publishNotReadyAddresses"}
    own_pods = {"podSelector": {"matchLabels": selector("j")}}
    assert cluster.api.get(f"{NETWORK_POLICIES}/j")["spec"] == own_pods | {
        "ingress": [{"from": [own_pods]}],
        "policyTypes": ["Ingress"],
    }

    assert pods["k-t-1"].items() >= fixed.items()
    assert "env" not in main(pods["k-t-1"])
    assert cluster.api.get(f"{CORE}/configmaps/k-svc")["data"]["t.host"] == "only.mine"
    assert cluster.api.get(f"{CORE}/services/k")["spec"]["publishNotReadyAddresses"]
    assert cluster.find(f"{NETWORK_POLICIES}/k") is None


def public_key_of(private_key):
    """The key's type, exponent and modulus, as OpenSSL reads them."""
    command = ["openssl", "rsa", "-check", "-noout", "-modulus"]
    report = subprocess.check_output(command, input=private_key, text=True)
    assert "RSA key ok" in report
    modulus = bytes.fromhex(report.partition("Modulus=")[2].split()[0])
    assert len(modulus) == 2048 // 8
    fields = (b"ssh-rsa", (65537).to_bytes(3), b"\0" + modulus)
    blob = b"".join(len(field).to_bytes(4) + field for field in fields)
    return f"ssh-rsa {base64.b64encode(blob).decode()}\n"


def test_ssh_gives_each_job_a_key_pair_of_its_own_unless_one_is_supplied(cluster):
    arguments = [*GIVEN_KEYS, "--ssh-port=2022", "--ssh-key-file-path=/home/me/.ssh"]
    pods = run(
        cluster,
        job("j", task("t", 2, pod_spec=WITH_INIT), plugins={"ssh": []}),
        job("other", plugins={"ssh": []}),
        job("given", task("t"), plugins={"ssh": arguments}),
    )

    data = secret_data(cluster, "j")
    assert data["id_rsa"].splitlines()[0].strip("-") == "BEGIN RSA PRIVATE KEY"
    assert data["id_rsa.pub"] == data["authorized_keys"] == public_key_of(data["id_rsa"])
    assert data["config"] == SSH_PREAMBLE + host_blocks("j", "j-t-0", "j-t-1")
    assert secret_data(cluster, "other")["id_rsa.pub"] != data["id_rsa.pub"]
    spec = pods["j-t-0"]
    source = volumes(spec)["j-ssh"]["secret"]
    assert (source["secretName"], source["defaultMode"]) == ("j-ssh", 0o600)
    assert {each["key"]: each["path"] for each in source["items"]} == {
        key: f".ssh/{key}" for key in data
    }
    mount = {"name": "j-ssh", "mountPath": "/root/.ssh", "subPath": ".ssh"}
    assert mounts(main(spec))["/root/.ssh"] == mounts(init(spec))["/root/.ssh"] == mount

    assert secret_data(cluster, "given") == {
        "id_rsa": "private",
        "id_rsa.pub": "public",
        "authorized_keys": "public",
        "config": SSH_PREAMBLE + host_blocks("given", "given-t-0", port=2022),
    }
    assert volumes(pods["given-t-0"])["given-ssh"]["secret"]["defaultMode"] == 0o644
    assert "/home/me/.ssh" in mounts(main(pods["given-t-0"]))


def test_pytorch_and_hcclrank_give_each_pod_one_rank(cluster):
    waiting = ["--wait-master-enabled", "--wait-master-timeout=9", "--wait-master-image=mine"]
    both_roles = ["--master=worker"]
    pods = run(
        cluster,
        job(
            "j",
            task("master", pod_spec=WITH_INIT),
            task("worker", 2),
            task("board"),
            plugins={"pytorch": []},
        ),
        job(
            "k",
            task("m", 2),
            task("w"),
            plugins={"pytorch": ["--master", "m", "--worker=w", "--port=29500", *waiting]},
        ),
        job("flat", task("worker", 2), plugins={"pytorch": both_roles, "hcclrank": []}),
        job("headless", task("worker"), plugins={"pytorch": []}),
        job("h", task("master", 2), task("worker"), task("x"), plugins={"hcclrank": []}),
    )

    common = {"MASTER_ADDR": "j-master-0.j", "MASTER_PORT": "23456", "WORLD_SIZE": "3"}
    assert env(main(pods["j-master-0"])) == common | {"RANK": "0"}
    assert env(main(pods["j-worker-1"])) == common | {"RANK": "2"}
    assert env(main(pods["j-board-0"])) == common
    assert env(init(pods["j-master-0"])) == env(main(pods["headless-worker-0"])) == {}
    assert ports(main(pods["j-worker-0"])) == [("pytorchjob-port", 23456)]
    assert pods["j-worker-0"]["subdomain"] == "j"
    assert [env(main(pods[name]))["RANK"] for name in ("k-m-0", "k-m-1", "k-w-0")] == list("012")
    assert [name for name, spec in pods.items() if "initContainers" in spec] == [
        "j-master-0",
        "k-w-0",
    ]
    waiter = init(pods["k-w-0"])
    assert (waiter["name"], waiter["image"]) == ("wait-for-master", "mine")
    assert waiter["command"][-3:] == ["k-m-0.k", "29500", "9"]
    assert env(main(pods["flat-worker-1"])).items() >= {"WORLD_SIZE": "2", "RANK": "1"}.items()
    assert [
        cluster.pod(name)["metadata"]["annotations"].get("hccl/rankIndex")
        for name in ("h-master-1", "h-worker-0", "h-x-0", "flat-worker-1")
    ] == ["1", "2", None, "1"]


def declaring(name, port):
    return {"containers": [container("c", {}) | {"ports": [{"name": name, "containerPort": port}]}]}


def test_a_plugins_port_never_makes_a_pod_invalid(cluster):
    plugins = {"pytorch": ["--port=29500"]}
    pods = run(
        cluster,
        job("number", task("master", pod_spec=declaring("mine", 29500)), plugins=plugins),
        job("name", task("master", pod_spec=declaring("pytorchjob-port", 1)), plugins=plugins),
        job("host", task("master", 1, {}, {}, pod_spec={"hostNetwork": True}), plugins=plugins),
    )

    assert ports(main(pods["number-master-0"])) == [("mine", 29500)]
    assert ports(main(pods["name-master-0"])) == [("pytorchjob-port", 1), (None, 29500)]
    on_host = pods["host-master-0"]["containers"]
    assert [ports(each) for each in on_host] == [[("pytorchjob-port", 29500)], []]


def ray_task(name, container_name, replicas=1):
    containers = [container(container_name, {}) | {"command": ["old"]}, container("side", {})]
    return task(name, replicas, pod_spec={"containers": containers})


def test_mpi_tensorflow_and_ray_describe_the_cluster_as_each_expects(cluster):
    ray_flags = ["--head=h", "--headContainer=a", "--worker=w", "--workerContainer=b", "--port=1"]
    pods = run(
        cluster,
        job("m", task("master", pod_spec=WITH_INIT), task("worker", 2), plugins={"mpi": []}),
        job(
            "t",
            task("ps"),
            task("w", 2),
            task("chief", 0),
            plugins={"tensorflow": ["--worker=w", "--port=5000"]},
        ),
        job("alone", task("worker"), plugins={"tensorflow": []}),
        job("r", ray_task("head", "head"), ray_task("worker", "worker"), plugins={"ray": []}),
        job("s", ray_task("h", "a"), ray_task("w", "b"), plugins={"ray": ray_flags}),
    )

    for each in (main(pods["m-master-0"]), init(pods["m-master-0"])):
        assert env(each) == {"MPI_HOST": "m-worker-0.m,m-worker-1.m"}
        assert ports(each) == [("mpijob-port", 22)]
        assert mounts(each).keys() >= {"/etc/volcano", "/root/.ssh"}
    assert env(main(pods["m-worker-0"])) == env(main(pods["alone-worker-0"])) == {}

    assert json.loads(env(main(pods["t-w-1"]))["TF_CONFIG"]) == {
        "cluster": {"ps": ["t-ps-0.t:5000"], "worker": ["t-w-0.t:5000", "t-w-1.t:5000"]},
        "task": {"type": "worker", "index": 1},
    }

    head, side = pods["r-head-0"]["containers"]
    ray_ports = [("gcs", 6379), ("dashboard", 8265), ("client-server", 10001)]
    assert head["command"] == [
        "sh",
        "-c",
        "ray start --head --block --dashboard-host=0.0.0.0 --port=6379 --dashboard-port=8265"
        " --ray-client-server-port=10001",
    ]
    assert (ports(head), ports(side), side.get("command")) == (ray_ports, [], None)
    assert main(pods["r-worker-0"])["command"][2] == "ray start --block --address=r-head-0.r:6379"
    assert main(pods["s-w-0"])["command"][2] == "ray start --block --address=s-h-0.s:1"
    service = cluster.api.get(f"{CORE}/services/r-head-svc")["spec"]
    assert [(each["name"], each["targetPort"]) for each in service["ports"]] == ray_ports
    assert service["selector"] == selector("r") | {"volcano.sh/task-spec": "head"}


def test_a_bad_argument_is_ignored_with_a_warning(cluster):
    rows = {
        "unknown": ({"pytorch": ["--prot=1"]}, "is no argument of this plugin"),
        "range": ({"pytorch": ["--port=65536"]}, "has a bad value"),
        "bare": ({"pytorch": ["--port"]}, "has a bad value"),
        "half": ({"pytorch": [], "ssh": GIVEN_KEYS[:1]}, "--ssh-public-key"),
    }

    pods = run(cluster, *(job(name, task("master"), plugins=row[0]) for name, row in rows.items()))

    for name, (_, complaint) in rows.items():
        assert env(main(pods[f"{name}-master-0"]))["MASTER_PORT"] == "23456"
        message = cluster.wait_for_event(name, "PluginError")["message"]
        assert message.startswith("spec.plugins")
        assert complaint in message


def test_objects_follow_scaling_outlast_a_restart_and_go_when_the_job_stops(cluster):
    def uids():
        return [cluster.api.get(path)["metadata"]["uid"] for path in plugin_paths("j")]

    restart = [policy("RestartJob", "PodFailed")]
    run(cluster, job("j", task("t"), plugins={"svc": [], "ssh": []}, policies=restart))
    first_uids, first_keys = uids(), secret_data(cluster, "j")
    for path in plugin_paths("j"):
        (owner,) = cluster.api.get(path)["metadata"]["ownerReferences"]
        assert (owner["uid"], owner["controller"]) == (cluster.job("j")["metadata"]["uid"], True)

    cluster.patch_job("j", tasks=[task("t", 2)])
    old_pod = cluster.wait_for_job_pods("j", 2)["j-t-0"]
    assert cluster.api.get(f"{CORE}/configmaps/j-svc")["data"]["VC_T_NUM"] == "2"
    scaled = first_keys | {"config": SSH_PREAMBLE + host_blocks("j", "j-t-0", "j-t-1")}
    assert secret_data(cluster, "j") == scaled

    old_group = cluster.job_group("j")["metadata"]["uid"]
    cluster.fail_pod("j-t-0")
    cluster.until(
        lambda: (group := cluster.job_group("j")) and group["metadata"]["uid"] != old_group,
        "a new PodGroup",
    )
    cluster.admit_job("j")
    cluster.wait_for_pod("j-t-0", replacing=old_pod)
    assert (uids(), secret_data(cluster, "j")) == (first_uids, scaled)

    cluster.command_job("j", "AbortJob")
    cluster.wait_for_job("j", "Aborted")
    for path in plugin_paths("j"):
        cluster.wait_until_gone(path)

    cluster.command_job("j", "ResumeJob")
    cluster.wait_for_job("j", "Pending")
    cluster.admit_job("j")
    cluster.wait_for_job_pods("j", 2)
    assert not set(uids()) & set(first_uids)


def foreign(kind, name, *, owned=False, **content):
    owner = {"apiVersion": "v1", "kind": "Pod", "name": "x", "uid": "1", "controller": True}
    metadata = {"name": name, "namespace": "default", "ownerReferences": [owner] * owned}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **content}


def test_an_object_of_someone_elses_is_neither_changed_nor_deleted(cluster):
    headless = {"clusterIP": "None"}
    obstacles = {
        "a": foreign("ConfigMap", "a-svc", data={"mine": "1"}),
        "b": foreign("Secret", "b-ssh", stringData={"mine": "1"}),
        "c": foreign("Service", "c", owned=True, spec=headless),
    }
    usable = foreign("Service", "d", spec=headless)
    before = [cluster.api.create(each) for each in (*obstacles.values(), usable)]
    plugins = {"svc": [], "ssh": GIVEN_KEYS}

    cluster.create(*(job(name, plugins=plugins) for name in obstacles))
    run(cluster, job("d", plugins=plugins))
    for name, obstacle in obstacles.items():
        cluster.admit_job(name)
        message = cluster.wait_for_event(name, "PluginError")["message"]
        assert f"{obstacle['kind']} {obstacle['metadata']['name']}: " in message
        assert cluster.job_pods(name) == {}
    for name in "bcd":
        cluster.command_job(name, "AbortJob")
    for name in "bcd":
        cluster.wait_for_job(name, "Aborted")
        cluster.wait_until_gone(f"{CORE}/configmaps/{name}-svc")

    assert [cluster.api.get(object_path(each)) for each in before] == before
    cluster.api.delete(object_path(obstacles["a"]))
    cluster.wait_for_job_pods("a", 1)


def test_volumes_are_claimed_once_and_a_missing_claim_holds_the_job(cluster):
    wanted = [
        {"mountPath": "/out", "volumeClaim": CLAIM},
        {"mountPath": "/in", "volumeClaimName": "data"},
        {"mountPath": "/again", "volumeClaimName": "data"},
    ]
    cluster.create(job("j", task(pod_spec=WITH_INIT), volumes=wanted))
    state = cluster.wait_for_job("j", "Pending")["status"]["state"]
    assert (state["reason"], "data" in state["message"]) == ("PVCError", True)

    cluster.create(foreign("PersistentVolumeClaim", "data", spec=CLAIM))
    cluster.admit_job("j")
    spec = cluster.wait_for_pod("j-main-0")["spec"]

    current = cluster.job("j")
    made = current["spec"]["volumes"][0]["volumeClaimName"]
    assert (made[:6], len(made)) == ("j-pvc-", len("j-pvc-") + 12)
    assert [each["metadata"]["name"] for each in cluster.api.items(CLAIMS)] == ["data", made]
    assert current["status"]["controlledResources"][f"volume-pvc-{made}"] == made
    assert [
        volumes(spec)[mounts(main(spec))[each["mountPath"]]["name"]]["persistentVolumeClaim"]
        for each in wanted
    ] == [{"claimName": name} for name in (made, "data", "data")]
    assert "/out" not in mounts(init(spec))
    claim = cluster.api.get(f"{CLAIMS}/{made}")
    assert claim["spec"].items() >= CLAIM.items()
    assert claim["metadata"]["ownerReferences"][0]["uid"] == current["metadata"]["uid"]

    remove(cluster.api, claim)
    cluster.until(lambda: cluster.find(object_path(claim)), "the claim to be made again")
