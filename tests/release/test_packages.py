"""`make install`, `make deb` and `make image`, and the hardening of what they hold."""

import io
import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest

from testbed import REPOSITORY, programs
from testbed.commands import PATIENCE_SECONDS, allot
from testbed.processes import isolated_environment

from .manual import DEMO_RESULT, PAGE, blocks_under, image, need_root_and_debian, release_build, run

IMAGE_BYTES_MOST = 30_000_000
HARDENING = {
    "an address of any value": r"Type: +DYN",
    "read-only relocations": r"GNU_RELRO",
    "all of them made at the start": r"\(FLAGS\) .*BIND_NOW",
    "no code on the stack": r"GNU_STACK .* RW ",
    "a stack protector": r"__stack_chk_fail",
    "fortified calls": r"__\w+printf_chk",
}


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def commands_of(*words):
    listing = allot(*words, "--help")[0].partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    home = tmp_path_factory.mktemp("a home")
    assert DEMO_RESULT.search(run(blocks_under("On a machine")[1], home))
    return home / ".local"


def test_every_block_of_the_manual_belongs_to_a_test():
    tested = {"On a cluster": 2, "Taking over": 1, "Upgrading": 1, "Uninstalling": 1}
    tested |= {"With the operator": 1, "On a machine": 2}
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
        ("allot d", ["detector", "dashboard", "doctor"]),
        ("allot top --wa", ["--watch"]),
        ("allot why --filename a", ["a $(file)"]),
        ("allot operator --dry", ["--dry-run"]),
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


# Each takes the completions' folder and a line, and prints what the Tab key makes of its last word.
OTHER_SHELLS = {
    "fish": """source $argv[1]/fish/vendor_completions.d/allot.fish
        function allot; end; complete -C $argv[2] | cut -f 1""",
    "zsh": """zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell "fpath+=(${(q)0}/zsh/site-functions); autoload compinit; compinit -u -D"
        zpty -w shell 'allot() { print -r "got<$@[-1]>"; }'
        zpty -w shell "$1"$'\\t'
        zpty -r shell said '*got\\<[^$]*\\>*'; print -r -- ${${said##*got\\<}%%\\>*}""",
}


@pytest.mark.skipif(os.environ.get("ALLOT_FULL_SIZE") != "1", reason="needs ALLOT_FULL_SIZE=1")
@pytest.mark.parametrize("shell", OTHER_SHELLS)
def test_other_shells_complete(prefix, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "pods.yaml").touch()
    wanted = {
        "doc": "doctor",
        "job su": "suspend",
        "top --wat": "--watch",
        "why -f po": "pods.yaml",
    }

    def completed(line):
        command = [shell, "-c", OTHER_SHELLS[shell], prefix / "share", f"allot {line}"]
        env = isolated_environment(tmp_path)
        return output_of(*command, cwd=tmp_path, env=env, timeout=PATIENCE_SECONDS).strip()

    assert {line: completed(line) for line in wanted} == wanted


def part_of_image(key):
    """What its manifest names under `key`. There is one layer."""
    with tarfile.open(image()) as archive:
        (entry,) = json.load(archive.extractfile("manifest.json"))
        (name,) = entry[key] if key == "Layers" else [entry[key]]
        return archive.extractfile(name).read()


@pytest.fixture(scope="module")
def layer():
    need_root_and_debian()
    with tarfile.open(fileobj=io.BytesIO(part_of_image("Layers"))) as files:
        yield files


def test_the_image_is_small_and_holds_all_that_its_programs_need(layer, tmp_path):
    root, config = tmp_path / "root", json.loads(part_of_image("Config"))["config"]
    layer.extractall(root)

    def inside(*command):
        entering = ["env", "-i", *config["Env"], output_of("which", "chroot").strip()]
        return output_of(*entering, f"--userspec={config['User']}", root, *command)

    assert image().stat().st_size < IMAGE_BYTES_MOST
    assert inside(*config["Entrypoint"], "--version") == allot("--version")[0]
    usages = dict.fromkeys(
        ("scheduler", "gpushare-schd-extender", "vc-scheduler"), "allot scheduler"
    )
    usages |= {"vc-controller-manager": "allot controller", "vcctl": "vcctl", "vsub": ""}
    for name, usage in usages.items():
        assert f"Usage: {usage}" in inside(name, "--help")
    assert (root / "usr/share/zoneinfo/Asia/Calcutta").read_bytes().startswith(b"TZif")
    assert "BEGIN CERTIFICATE" in (root / "etc/ssl/certs/ca-certificates.crt").read_text()
    assert (root / "usr/share/doc/libc6/copyright").exists()
    assert {"libdl.so.2", "libpthread.so.0", "librt.so.1"} <= {
        each.name for each in root.rglob("*")
    }


def test_the_containerfile_copies_the_files_that_the_image_has(layer, tmp_path):
    recipe = (REPOSITORY / "Containerfile").read_text()
    (command,) = re.findall(r"^RUN (.*)", recipe, re.MULTILINE)
    (copied,) = re.findall(r"^COPY --from=build /allot/build/(\S+) /$", recipe, re.MULTILINE)

    run(command, tmp_path)

    root = release_build() / copied
    assert {str(each.relative_to(root)) for each in root.rglob("*")} == set(layer.getnames())


def weaknesses_of(program):
    parts = ("--file-header", "--segments", "--dynamic", "--dyn-syms")
    elf = output_of("readelf", "--wide", *parts, program, env=os.environ | {"LC_ALL": "C"})
    return [what for what, pattern in HARDENING.items() if not re.search(pattern, elf)] + sorted(
        set(re.findall(r"TEXTREL|RPATH|RUNPATH|\bRWE\b", elf))
    )


@pytest.mark.parametrize("file", ["bin/allot", "lib/allot/liballot-limiter.so"])
def test_the_release_is_hardened(prefix, file):
    assert weaknesses_of(prefix / file) == []


def test_a_program_without_hardening_is_found_out(tmp_path):
    source = '#include <stdio.h>\nint main(int n, char **v) { char s[9]; sprintf(s, "%d", n); }'
    options = ["-U_FORTIFY_SOURCE", "-fno-stack-protector", "-no-pie"]
    options += ["-Wl,-z,norelro,-z,lazy,-z,execstack"]
    output_of("cc", "-xc", "-", *options, "-o", tmp_path / "weak", input=source)

    assert weaknesses_of(tmp_path / "weak") == [*HARDENING, "RWE"]
