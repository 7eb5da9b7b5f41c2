"""Secrets stay out of the most talkative log, and tenants' text stays text wherever it goes."""

import base64
import contextlib
import json
import re
from urllib.parse import quote

from testbed import LOOPBACK, jobs, rights
from testbed.allot import CONTROLLER, OPERATOR, SCHEDULER
from testbed.commands import allot
from testbed.control_plane import ADMIN_GROUP
from testbed.hami import Card
from testbed.hami_plugin import LOCK
from testbed.manifests import gpu, node, pod, shared_node
from testbed.processes import reserve_port
from testbed.tunnel import Tunnel
from testbed.volcano import QUEUE_NAME

from .locks import plugin_node, stamp

DEBUG = "--log-level=debug"
PASSWORD = "hush7Qz9"
HOSTILE = 'x"\\} 1\nforged 1\r\x1b[2J\u009b/../?watch=1#%s%n'
CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
LOG_LINE = re.compile(r"\d{4}-\S+Z (debug|info|warn|error) ")


def lines_of_key(pem):
    return [line for line in pem.splitlines() if not line.startswith("-----")]


def test_no_token_password_or_key_is_logged(job_cluster):
    cluster, plane = job_cluster, job_cluster.plane
    client, served = plane.authority.issue_client("quiet", ADMIN_GROUP), plane.serving_keys
    certified = {"client-certificate": str(client.certificate), "client-key": str(client.key)}
    webhook = (f"--webhook-listen={LOOPBACK}:{reserve_port()}", f"--tls-key-file={served.key}")
    webhook += (f"--tls-cert-file={served.certificate}",)
    cluster.create(node("n"))

    with contextlib.ExitStack() as cleanup:
        tunnel = cleanup.enter_context(Tunnel(plane.port))
        addresses = {"proxy-url": tunnel.url, "server": f"https://{LOOPBACK}:{plane.port}"}
        server = {key: url.replace("//", f"//me:{PASSWORD}@") for key, url in addresses.items()}
        roles = [
            cluster.start(DEBUG, *webhook, server=server),
            cluster.start(DEBUG, "--scheduler-name=other", user=certified),
            cluster.start_controller(DEBUG, f"--webhook-listen={LOOPBACK}:{reserve_port()}"),
            cluster.start(DEBUG, f"--namespace={rights.OWN_NAMESPACE}", role=OPERATOR),
        ]
        cluster.create(jobs.job("j", plugins={"ssh": [], "svc": []}))
        cluster.wait_for_pod("j-main-0")
        cluster.wait_until_bound("j-main-0")
        for role in roles:
            cluster.stop(role)
        access = f"--kubeconfig={cluster.kubeconfig(server=server)}"
        said = [*allot("top", access), *allot("why", "j-main-0", access)]
    # With the tunnel gone, they complain of its address.
    for command in ("top", "doctor"):
        said += allot(command, access, "--request-timeout=1s", status=1)

    ssh_key = cluster.api.get("/api/v1/namespaces/default/secrets/j-ssh")["data"]["id_rsa"]
    keys = (base64.b64decode(ssh_key).decode(), client.key.read_text(), served.key.read_text())
    secrets = [PASSWORD, "PRIVATE KEY", ssh_key[100:140]]
    secrets += [line for key in keys for line in lines_of_key(key) if len(line) > 16]
    secrets += [
        rights.shipped_token(plane, role)[-40:] for role in (SCHEDULER, CONTROLLER, OPERATOR)
    ]
    secrets += [plane.tokens["admin"]]
    logs = "".join([*(role.log() for role in roles), *said])
    assert "POST /api/v1/namespaces/default/secrets" in logs
    assert [each for each in secrets if each in logs] == []


def test_annotations_stay_text_in_urls_logs_metrics_and_terminals(job_cluster):
    cluster, proxy = job_cluster, job_cluster.start_proxy()
    holder_name = HOSTILE.replace("/", "")  # With a slash, no pod is asked for.
    locked = plugin_node("locked", annotations={LOCK: f"{stamp()},default,{holder_name}"})
    cluster.create(shared_node("odd", [Card("GPU-0", model=f"NVIDIA {HOSTILE}")]), locked)
    as_text = cluster.start(DEBUG, "--legacy-metrics", via=proxy)
    as_json = cluster.start(DEBUG, "--log-format=json", "--scheduler-name=other")

    cluster.place(pod("p", gpu(1000), nodeSelector={"kubernetes.io/hostname": "odd"}))
    cluster.create(pod("q", gpu(1000), nodeSelector={"kubernetes.io/hostname": "locked"}))
    for index, key in enumerate(
        (QUEUE_NAME, "scheduling.k8s.io/group-name", "nvidia.com/numa-bind")
    ):
        cluster.create(pod(f"waits-{index}", gpu(1000), annotations={key: HOSTILE}))
        cluster.wait_for_event(f"waits-{index}", "FailedScheduling")
    cluster.create(shared_node("bad", annotations={"hami.io/node-nvidia-register": HOSTILE}))
    cluster.wait_for_event("bad", "NodeTrouble")
    cluster.until(lambda: "forged" in as_json.log(), "the other's complaint")

    holder = f"/api/v1/namespaces/default/pods/{quote(holder_name, safe='')}"
    cluster.until(lambda: proxy.seen(lambda each: each.path == holder), "a look at the holder")
    for role in (as_text, as_json):
        assert "forged" in role.log()
        assert not CONTROLS.search(role.log())
    assert all(map(LOG_LINE.match, as_text.log().splitlines()))
    assert all("msg" in json.loads(line) for line in as_json.log().splitlines())
    assert "forged" in as_text.get("/metrics")[1]
    assert "forged" not in {each.name for each in as_text.scrape()}

    dump = cluster.plane.kubectl("get", "nodes,pods", "--output=json")
    access = f"--kubeconfig={cluster.kubeconfig()}"
    outputs = (
        allot("simulate", "-", stdin=dump),
        allot("top", "--output=wide", access),
        allot("why", "waits-0", access),
        allot("doctor", access, status=1),
    )
    for shown in map("".join, outputs):
        assert "forged" in shown
        assert not CONTROLS.search(shown)
        assert not re.search("^forged", shown, re.MULTILINE)
