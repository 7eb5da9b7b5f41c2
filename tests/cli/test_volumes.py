"""`allot simulate` makes the claims that controllers would, and places pods by them."""

from testbed.manifests import HOSTNAME_LABEL, node, pod

from .running import nodes_of, simulate

CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def default_class(provisioner):
    annotations = {"storageclass.kubernetes.io/is-default-class": "true"}
    return {
        "kind": "StorageClass",
        "metadata": {"name": "standard", "annotations": annotations},
        "provisioner": provisioner,
        "volumeBindingMode": "WaitForFirstConsumer",
    }


def local_volume(host):
    here = {"matchExpressions": [{"key": HOSTNAME_LABEL, "operator": "In", "values": [host]}]}
    spec = CLAIM_SPEC | {
        "storageClassName": "standard",
        "capacity": {"storage": "1Gi"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
    }
    return {"kind": "PersistentVolume", "metadata": {"name": f"on-{host}"}, "spec": spec}


def test_each_replica_of_a_stateful_set_takes_a_volume_of_its_own():
    spec = {
        "replicas": 3,
        "template": {"spec": pod("")["spec"]},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM_SPEC}],
    }
    pods = simulate(
        *map(node, "abc"),
        *map(local_volume, "bc"),
        default_class("kubernetes.io/no-provisioner"),
        {"kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec},
    )
    assert nodes_of(pods) == {"db-0": "b", "db-1": "c", "db-2": None}
    assert pods["db-2"]["reason"].endswith("have no volume, and can get none, for claim data-db-2")


def test_an_ephemeral_volume_needs_no_claim_in_the_input():
    scratch = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM_SPEC}}}
    pods = simulate(node("n"), default_class("csi.example.com"), pod("p", volumes=[scratch]))
    assert pods["p"]["node"] == "n"


def test_a_missing_claim_is_named():
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}
    reason = simulate(node("n"), pod("p", volumes=[volume]))["p"]["reason"]
    assert reason == "volume claim default/absent does not exist"
