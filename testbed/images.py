"""Container images made from this machine's static busybox, so that no registry is needed."""

import hashlib
import io
import json
import platform
import subprocess
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

BUSYBOX_IMAGE = "allot.test/busybox:local"
SANDBOX_IMAGE = "allot.test/sandbox:local"
COMMANDS = {BUSYBOX_IMAGE: ["sh"], SANDBOX_IMAGE: ["sleep", "2147483647"]}
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def write_archive(
    file: Path, busybox: Path, commands: Mapping[str, Sequence[str]], scripts: Mapping[str, str]
) -> None:
    """An image for each name in `commands`, in the form that `ctr images import` reads."""
    layer = _layer(busybox, scripts)
    manifest = []
    with tarfile.open(file, "w") as archive:
        _add_file(archive, "layer.tar", layer)
        for index, (name, command) in enumerate(commands.items()):
            config = f"config-{index}.json"
            _add_file(archive, config, _config(layer, command))
            manifest.append({"Config": config, "RepoTags": [name], "Layers": ["layer.tar"]})
        _add_file(archive, "manifest.json", json.dumps(manifest).encode())


def _config(layer: bytes, command: Sequence[str]) -> bytes:
    config = {
        "os": "linux",
        "architecture": ARCHITECTURES.get(platform.machine(), platform.machine()),
        "config": {"Env": ["PATH=/bin"], "Cmd": command},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    return json.dumps(config).encode()


def _layer(busybox: Path, scripts: Mapping[str, str]) -> bytes:
    applets = subprocess.check_output([busybox, "--list"], text=True).split()
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as layer:
        for folder, mode in {"bin": 0o755, "etc": 0o755, "root": 0o700, "tmp": 0o1777}.items():
            layer.addfile(_entry(folder, tarfile.DIRTYPE, mode))
        _add_file(layer, "etc/passwd", b"root:x:0:0:root:/root:/bin/sh\n")
        _add_file(layer, "bin/busybox", busybox.read_bytes(), 0o755)
        for name, script in scripts.items():
            _add_file(layer, f"bin/{name}", f"#!/bin/sh -e\n{script}\n".encode(), 0o755)
        for applet in applets:
            if applet != "busybox":
                link = _entry(f"bin/{applet}", tarfile.SYMTYPE, 0o777)
                link.linkname = "busybox"
                layer.addfile(link)
    return content.getvalue()


def _entry(name: str, kind: bytes, mode: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode = kind, mode
    return entry


def _add_file(archive: tarfile.TarFile, name: str, content: bytes, mode: int = 0o644) -> None:
    entry = _entry(name, tarfile.REGTYPE, mode)
    entry.size = len(content)
    archive.addfile(entry, io.BytesIO(content))
