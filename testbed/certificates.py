"""Throw-away certificates, made by the openssl command."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from testbed import LOOPBACK

VALID_DAYS = 365
# P-256. OpenSSL does the larger curves in general code, and a handshake then costs thrice as much.
CURVE = "prime256v1"
# Keeps the machine's openssl.cnf from adding extensions of its own.
EMPTY_CONFIG = "/dev/null"


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


class Authority:
    """A certificate authority that keeps its files in `folder`."""

    def __init__(self, folder: Path, name: str = "authority") -> None:
        self._folder = folder
        extensions = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"]
        self._own = self._create(name, f"/CN={name}", extensions, signer=None)
        self.certificate = self._own.certificate

    def issue_server(self, name: str, valid_for: str = f"IP:{LOOPBACK}") -> KeyPair:
        extensions = ["extendedKeyUsage=serverAuth", f"subjectAltName={valid_for}"]
        return self._create(name, f"/CN={name}", extensions, self._own)

    def issue_client(self, user: str, group: str) -> KeyPair:
        extensions = ["extendedKeyUsage=clientAuth"]
        return self._create(user, f"/CN={user}/O={group}", extensions, self._own)

    def _create(
        self, name: str, subject: str, extensions: list[str], signer: KeyPair | None
    ) -> KeyPair:
        pair = KeyPair(self._folder / f"{name}.crt", self._folder / f"{name}.key")
        arguments = ["req", "-x509", "-config", EMPTY_CONFIG, "-days", str(VALID_DAYS)]
        arguments += ["-newkey", "ec", "-pkeyopt", f"ec_paramgen_curve:{CURVE}", "-noenc"]
        arguments += ["-subj", subject, "-keyout", str(pair.key), "-out", str(pair.certificate)]
        for extension in extensions:
            arguments += ["-addext", extension]
        if signer:
            arguments += ["-CA", str(signer.certificate), "-CAkey", str(signer.key)]
        _openssl(*arguments)
        return pair


def create_key(file: Path) -> Path:
    _openssl("ecparam", "-genkey", "-name", CURVE, "-noout", "-out", str(file))
    return file


def _openssl(*arguments: str) -> None:
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)
