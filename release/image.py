"""Makes allot's OCI image from a build and this machine's Debian libraries, with no engine."""

import argparse
import gzip
import hashlib
import io
import json
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
LIMITER = "liballot-limiter.so"
# The names by which the peers' manifests and their users' scripts start programs.
LINKS = (
    *("scheduler", "gpushare-schd-extender", "vc-scheduler", "vc-controller-manager"),
    *("vcctl", "vsub", "vcancel", "vsuspend", "vresume", "vjobs", "vqueues"),
)
# allot links none of these, but the host's libnvidia-ml does, and glibc to end its threads.
LOADED_LATER = ("libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1", "libgcc_s.so.1")
ZONES = Path("/usr/share/zoneinfo")
# Not the bundle in /etc/ssl, which has whatever this machine has been told to trust.
AUTHORITIES = Path("/usr/share/ca-certificates/mozilla")
BUNDLE = "etc/ssl/certs/ca-certificates.crt"
ACCOUNTS = {
    "etc/passwd": "root:x:0:0::/:/sbin/nologin\nallot:x:65532:65532::/:/sbin/nologin\n",
    "etc/group": "root:x:0:\nallot:x:65532:\n",
}
ARCHITECTURES = {"armhf": "arm", "ppc64el": "ppc64le"}  # Where Debian's name is not Go's.
MEDIA = "application/vnd.oci.image"

Json = dict[str, Any]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def place(root: Path, path: str | Path) -> Path:
    """Where a file goes in the image. Its folder is made."""
    target = root / str(path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def libraries_of(program: Path) -> list[Path]:
    listing = output_of("ldd", program)
    if "not found" in listing:
        raise SystemExit(f"{program} lacks a library:\n{listing}")
    linked = [Path(each) for each in re.findall(r"(/\S+) \(0x", listing)]
    folder = next(each.parent for each in linked if each.name == "libc.so.6")
    return sorted({*linked, *(folder / name for name in LOADED_LATER)})


def add_notices(root: Path, libraries: Iterable[Path]) -> None:
    """Each package's terms, and its record where scanners look in images that have no dpkg."""
    # Debian has some libraries under /lib and some under /usr/lib, which are one folder.
    patterns = {f"*/lib/{each.resolve().parent.name}/{each.resolve().name}" for each in libraries}
    owners = re.findall(r"^([^: ]+(?::\w+)?): ", output_of("dpkg-query", "-S", *patterns), re.M)
    packages = sorted({*owners, "tzdata", "ca-certificates"})
    records = output_of("dpkg-query", "--status", *packages).strip().split("\n\n")
    for package, record in zip(packages, records, strict=True):
        name = package.partition(":")[0]
        place(root, f"var/lib/dpkg/status.d/{name}").write_text(f"{record}\n")
        terms = f"/usr/share/doc/{name}/copyright"
        shutil.copyfile(terms, place(root, terms))
    shutil.copytree("/usr/share/common-licenses", root / "usr/share/common-licenses", symlinks=True)
    shutil.copyfile("/etc/os-release", place(root, "etc/os-release"))
    shutil.copyfile(REPOSITORY / "LICENSE", place(root, "usr/share/doc/allot/copyright"))


def fill(root: Path, build: Path) -> None:
    for name, folder in {"allot": "usr/bin", LIMITER: "usr/lib/allot"}.items():
        subprocess.run(["strip", "-o", place(root, f"{folder}/{name}"), build / name], check=True)
    for name in LINKS:
        place(root, f"usr/bin/{name}").symlink_to("allot")
    libraries = libraries_of(build / "allot")
    for library in libraries:
        shutil.copy(library, place(root, library))
    unwanted = shutil.ignore_patterns("posix", "right", "localtime")
    shutil.copytree(ZONES, place(root, ZONES), symlinks=True, ignore=unwanted)
    bundle = "".join(each.read_text() for each in sorted(AUTHORITIES.glob("*.crt")))
    for name, text in (ACCOUNTS | {BUNDLE: bundle}).items():
        place(root, name).write_text(text)
    place(root, "usr/lib/ssl/cert.pem").symlink_to(f"/{BUNDLE}")  # Where OpenSSL itself looks.
    add_notices(root, libraries)
    for path in (root, *root.rglob("*")):  # Whatever the umask is, any user may read.
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


def settings() -> Json:
    """From the last stage of the Containerfile."""
    stage = (REPOSITORY / "Containerfile").read_text().rpartition("\nFROM ")[2]
    given = dict(line.split(" ", 1) for line in stage.splitlines()[1:] if line[:1].isupper())
    if unknown := set(given) - {"COPY", "LABEL", "ENV", "USER", "ENTRYPOINT"}:
        raise SystemExit(f"Containerfile: {__file__} does not follow {', '.join(unknown)}")
    return {
        "Labels": dict(each.split("=", 1) for each in shlex.split(given["LABEL"])),
        "Env": shlex.split(given["ENV"]),
        "User": given["USER"],
        "Entrypoint": json.loads(given["ENTRYPOINT"]),
    }


def layer_of(root: Path) -> bytes:
    """Without owners or times, so that the same files make the same image."""

    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = entry.mtime = 0
        entry.uname = entry.gname = ""
        return entry

    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as layer:
        for folder in sorted(root.iterdir()):
            layer.add(folder, folder.name, filter=anonymous)
    return content.getvalue()


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def blob_path(descriptor: Json) -> str:
    return f"blobs/{descriptor['digest'].replace(':', '/')}"


class Archive:
    """An OCI layout in a tar file."""

    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add(self, name: str, content: bytes) -> None:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        self._tar.addfile(entry, io.BytesIO(content))

    def add_blob(self, kind: str, content: bytes) -> Json:
        blob = {"mediaType": f"{MEDIA}.{kind}", "digest": digest_of(content), "size": len(content)}
        self.add(blob_path(blob), content)
        return blob


def encode(value: object) -> bytes:
    return json.dumps(value).encode()


def write_image(archive: Archive, layer: bytes, name: str) -> None:
    debian = output_of("dpkg", "--print-architecture").strip()
    platform = {"os": "linux", "architecture": ARCHITECTURES.get(debian, debian)}
    contents = {"config": settings(), "rootfs": {"type": "layers", "diff_ids": [digest_of(layer)]}}
    config = archive.add_blob("config.v1+json", encode(platform | contents))
    packed = archive.add_blob("layer.v1.tar+gzip", gzip.compress(layer, compresslevel=6, mtime=0))
    manifest = {"schemaVersion": 2, "mediaType": f"{MEDIA}.manifest.v1+json"}
    manifest |= {"config": config, "layers": [packed]}
    entry = archive.add_blob("manifest.v1+json", encode(manifest))
    entry["annotations"] = {
        "io.containerd.image.name": name,
        "org.opencontainers.image.ref.name": name,
    }
    archive.add("index.json", encode({"schemaVersion": 2, "manifests": [entry]}))
    archive.add("oci-layout", encode({"imageLayoutVersion": "1.0.0"}))
    for_docker = {"Config": blob_path(config), "RepoTags": [name], "Layers": [blob_path(packed)]}
    archive.add("manifest.json", encode([for_docker]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--name", help="default: localhost/allot, tagged with its version")
    parser.add_argument("--root-only", action="store_true", help="just fill BUILD/image-root")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    if arguments.root_only:
        shutil.rmtree(build / "image-root", ignore_errors=True)
        fill(build / "image-root", build)
        return
    name = arguments.name or "localhost/allot"
    if ":" not in name.rpartition("/")[2]:
        name += ":" + output_of(build / "allot", "--version").split()[-1]
    file = build / "allot-image.tar"
    with tempfile.TemporaryDirectory(dir=build) as folder:
        root, draft = Path(folder, "root"), Path(folder, "draft")
        fill(root, build)
        with tarfile.open(draft, "w") as tar:
            write_image(Archive(tar), layer_of(root), name)
        draft.replace(file)
    print(f"{file}: {name}, {file.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
