"""The extender refuses to start with settings that are unsafe, or that make no sense."""

import subprocess

import pytest

from testbed import LOOPBACK, kubeconfig
from testbed.allot import binary
from testbed.certificates import Authority
from testbed.processes import reserve_port

from .running import allot

TLS = ["--tls-cert-file=crt", "--tls-key-file=key"]
UNGUARDED = "--extender-listen is not on loopback"
NO_CLUSTER = "pass --kubeconfig or set KUBECONFIG"


@pytest.mark.parametrize(
    ("flags", "env", "complaint"),
    [
        (["--extender-listen=:8443"], {}, UNGUARDED),
        (["--extender-listen=[::]:8443"], {}, UNGUARDED),
        (["--extender-listen=127.0.0.1.example:8443"], {}, UNGUARDED),
        (["--extender-listen=0.0.0.0:8443", *TLS], {}, UNGUARDED),
        (["--extender-listen=:8443", "--extender-insecure=false"], {}, UNGUARDED),
        (["--extender-listen=:8443", "--extender-client-ca=ca"], {}, "--extender-client-ca needs"),
        (["--http_bind=:443", *TLS, "--extender-client-ca=ca"], {}, "--extender-client-ca needs"),
        (["--http_bind=:443", "--cert_file=crt"], {}, "needed together"),
        (["--http_bind=443"], {}, '--http_bind: "443" is not HOST:PORT'),
        (["--extender-only"], {}, "--extender-only needs"),
        (["--extender-only", "--listen=:8080"], {}, "--extender-only needs"),
        (["--extender-only"], {"PORT": "http"}, 'PORT: "http" is not a port'),
        (["--reservation-timeout=soon"], {}, '--reservation-timeout: "soon" is not a duration'),
        (["--node-scheduler-policy=random"], {}, '--node-scheduler-policy: "random"'),
        (["--gpu-scheduler-policy=spread,random"], {}, '--gpu-scheduler-policy: "spread,random"'),
        (["--node-label-selector=gpu"], {}, '--node-label-selector: "gpu"'),
        ([], {"HAMI_NODELOCK_EXPIRE": "soon"}, 'HAMI_NODELOCK_EXPIRE: "soon"'),
    ],
)
def test_wrong_usage_exits_2(flags, env, complaint):
    assert complaint in allot("scheduler", *flags, status=2, env=env)[1]


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["--extender-listen=[::1]:8443"], {}),
        (["--extender-listen=localhost:8443"], {}),
        (["--extender-listen=:8443", "--extender-insecure"], {}),
        (["--extender-listen=:8443", *TLS, "--extender-client-ca=ca"], {}),
        (["--extender-only"], {"PORT": "12345"}),
        ([], {"PORT": "http"}),
        (["--node-lock-timeout=1m"], {"HAMI_NODELOCK_EXPIRE": "soon"}),
        (["--node-lock-retry-timeout=0", "--kube-timeout=0", "--node-label-selector="], {}),
    ],
)
def test_sound_settings_get_as_far_as_the_cluster(tmp_path, flags, env):
    assert NO_CLUSTER in allot("scheduler", *flags, status=1, env=env | {"HOME": tmp_path})[1]


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--tls-cert-file", "the certificate is not in PEM"),
        ("--tls-key-file", "the key is not in PEM"),
        ("--extender-client-ca", "authority is not a certificate"),
    ],
)
def test_unusable_file_is_named_at_the_start(tmp_path, flag, complaint):
    authority = Authority(tmp_path)
    keys = authority.issue_server("allot")
    nowhere = kubeconfig.cluster_entry(reserve_port(), authority.certificate)
    garbage = tmp_path / "garbage"
    garbage.write_text("garbage")
    settings = {
        "--kubeconfig": kubeconfig.write(tmp_path / "kubeconfig", nowhere, {"token": "unused"}),
        "--extender-listen": f"{LOOPBACK}:0",
        "--tls-cert-file": keys.certificate,
        "--tls-key-file": keys.key,
        "--extender-client-ca": authority.certificate,
        flag: garbage,
    }

    _, errors = allot("scheduler", *(f"{k}={v}" for k, v in settings.items()), status=1)

    assert complaint in errors
    assert str(garbage) in errors


@pytest.mark.parametrize("name", ["scheduler", "gpushare-schd-extender"])
def test_link_with_the_name_of_a_peer_needs_no_command(tmp_path, name):
    link = tmp_path / name
    link.symlink_to(binary())

    result = subprocess.run([link], env={"HOME": tmp_path}, capture_output=True, check=False)

    assert NO_CLUSTER in result.stderr.decode()
