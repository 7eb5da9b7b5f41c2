"""`make install`, `make deb` and `make image`, and the hardening of what they hold."""

import io
import json
import os
import re
import shlex
import subprocess
import tarfile
from pathlib import Path

import pytest

from testbed import programs
from testbed.commands import allot

from .manual import AS_ONESELF, PAGE, blocks_under, release_build, run

DEMO_RESULT = re.compile(r"^Pods: \d+ placed", re.MULTILINE)
IMAGE_BYTES_MOST = 30_000_000
OWN_MOUNTS = ("unshare", "--mount", "--propagation=private")
# Whatever is installed after this ends with the namespace. No list of packages is needed.
COVER_THE_SYSTEM = """
mount --no-mtab -t tmpfs tmpfs "$HOME"
for folder in etc usr var; do
    mkdir "$HOME/$folder" "$HOME/$folder-work"
    mount --no-mtab -t overlay overlay "/$folder" \
        -o "lowerdir=/$folder,upperdir=$HOME/$folder,workdir=$HOME/$folder-work"
done
mount --no-mtab -t tmpfs tmpfs /var/lib/apt/lists
rm -f /var/lib/man-db/auto-update /etc/dpkg/dpkg.cfg.d/*
"""


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def commands_of(*words):
    listing = allot(*words, "--help")[0].partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def need_root_and_debian():
    if os.geteuid() != 0 or not Path("/etc/debian_version").exists():
        raise programs.TierUnavailableError("trying the package or the image needs root, on Debian")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    home = tmp_path_factory.mktemp("a home")
    assert DEMO_RESULT.search(run(blocks_under("On a machine")[1], home))
    return home / ".local"


def test_every_block_of_the_manual_belongs_to_a_test():
    tested = {"On a cluster": 2, "Taking over": 1, "Upgrading": 1, "Uninstalling": 1}
    tested |= {"On a machine": 2}
    assert {heading: len(blocks_under(heading)) for heading in tested} == tested
    assert PAGE.read_text().count("```") == 2 * sum(tested.values())


def test_destdir_stages_the_same_files(prefix, tmp_path):
    run('umask 077; make install DESTDIR="$HOME" PREFIX=/opt/gpus', tmp_path)

    def listing(root):
        return {each.relative_to(root): each.stat().st_mode & 0o555 for each in root.rglob("*")}

    assert listing(tmp_path / "opt/gpus") == listing(prefix)


def test_kubectl_finds_the_plugin(prefix):
    kubectl = programs.kubernetes()["kubectl"]
    version = output_of(kubectl, "allot", "version", env={"PATH": str(prefix / "bin")})
    assert version == allot("--version")[0]


def test_every_command_has_a_page_with_all_of_its_help(prefix):
    for words in [(), ("job", "run"), *((each,) for each in commands_of())]:
        page = prefix / "share/man/man1" / f"{'-'.join(('allot', *words))}.1"
        command = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", page]
        result = subprocess.run(command, capture_output=True, text=True, check=True)

        assert result.stderr == ""
        shown = "".join(result.stdout.split()).lower()
        told = re.sub(
            r"^\w+:|^Each has its own --help.$", "", allot(*words, "--help")[0], flags=re.M
        )
        assert [each for each in told.lower().split() if each not in shown] == []


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("allot sch", ["scheduler"]),
        ("allot job su", ["suspend"]),
        ("allot job list --all", ["--all-namespaces"]),
        ("allot scheduler --scheduler-", ["--scheduler-name", "--scheduler-conf"]),
        ("allot scheduler --kubeconfig a", ["a $(file)"]),
        ("allot scheduler --context a", []),
        ("allot simulate a", ["a $(file)"]),
    ],
)
def test_bash_completes(prefix, tmp_path, line, offered):
    (tmp_path / "a $(file)").touch()
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _allot allot "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    file = prefix / "share/bash-completion/completions/allot"

    output = output_of("bash", "-c", script, file, *line.split(), cwd=tmp_path)

    assert list(filter(None, output.splitlines())) == offered


def test_the_package_installs_runs_and_leaves_nothing_when_removed(tmp_path):
    need_root_and_debian()
    building, *using = blocks_under("On a machine")[0].splitlines()
    checks = """
        dpkg --verify allot
        dpkg-query --showformat='${Depends}\\n' --show allot
        zcat /usr/share/man/man1/allot-scheduler.1.gz >/dev/null
        dpkg --purge allot
        ! find "$HOME/usr" ! -type d | grep allot
    """

    run(building, tmp_path)
    script = "\n".join([*using, checks])
    output = run(script, tmp_path, prelude=AS_ONESELF + COVER_THE_SYSTEM, inside=OWN_MOUNTS)

    assert DEMO_RESULT.search(output)
    assert re.search(r"^libc6 .*libcurl4.*tzdata$", output, re.MULTILINE)


def test_the_image_is_small_and_holds_all_that_its_programs_need(tmp_path):
    need_root_and_debian()
    copy = tmp_path / "image.tar"
    run(
        f"{blocks_under('On a cluster')[0]}cp build/allot-image.tar {shlex.quote(str(copy))}",
        tmp_path,
    )
    root = tmp_path / "root"
    with tarfile.open(copy) as image:
        (entry,) = json.load(image.extractfile("manifest.json"))
        config = json.load(image.extractfile(entry["Config"]))["config"]
        (layer,) = (image.extractfile(each).read() for each in entry["Layers"])
    with tarfile.open(fileobj=io.BytesIO(layer)) as files:
        files.extractall(root)

    def inside(*command):
        entering = ["env", "-i", *config["Env"], output_of("which", "chroot").strip()]
        return output_of(*entering, f"--userspec={config['User']}", root, *command)

    assert copy.stat().st_size < IMAGE_BYTES_MOST
    assert inside(*config["Entrypoint"], "--version") == allot("--version")[0]
    usages = dict.fromkeys(
        ("scheduler", "gpushare-schd-extender", "vc-scheduler"), "allot scheduler"
    )
    usages |= {"vc-controller-manager": "allot controller", "vcctl": "vcctl", "vsub": ""}
    for name, usage in usages.items():
        assert f"Usage: {usage}" in inside(name, "--help")
    assert (root / "usr/share/zoneinfo/Asia/Calcutta").read_bytes().startswith(b"TZif")
    assert "BEGIN CERTIFICATE" in (root / "etc/ssl/certs/ca-certificates.crt").read_text()
    assert (root / "usr/share/doc/libcurl4/copyright").exists()
    assert {"libdl.so.2", "libpthread.so.0", "librt.so.1"} <= {
        each.name for each in root.rglob("*")
    }


@pytest.mark.parametrize("name", ["allot", "liballot-limiter.so"])
def test_the_release_is_hardened(name):
    parts = ("--file-header", "--segments", "--dynamic", "--dyn-syms")
    elf = output_of(
        "readelf", "--wide", *parts, release_build() / name, env=os.environ | {"LANG": "C"}
    )

    wanted = {
        "an address of any value": r"Type: +DYN",
        "read-only relocations": r"GNU_RELRO",
        "all of them made at the start": r"\(FLAGS\) .*BIND_NOW",
        "no code on the stack": r"GNU_STACK .* RW ",
        "a stack protector": r"__stack_chk_fail",
        "fortified calls": r"__\w+printf_chk",
    }
    assert [what for what, pattern in wanted.items() if not re.search(pattern, elf)] == []
    assert re.findall(r"TEXTREL|RPATH|RUNPATH| RWE ", elf) == []
