"""Installed outside the checkout in each way, allot runs the demo and the scheduler."""

import os
import re

import pytest

from testbed import LOOPBACK, REPOSITORY, programs
from testbed.allot import SCHEDULER
from testbed.manifests import gpu, pod, shared_node
from testbed.processes import reserve_port
from tests.release import manual

from .scenario import card_ids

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
SCHEDULE = f"""
cd /
allot scheduler --kubeconfig "$SCHEDULERS_KUBECONFIG" --listen {LOOPBACK}:$PORT &
trap 'kill $!' EXIT
kubectl wait --for=condition=PodScheduled pod/p --timeout=60s
trap - EXIT
kill $!
wait $!
"""
FROM_HOME = f'PATH="$HOME/.local/bin:$PATH"{SCHEDULE}'


@pytest.fixture
def follow(cluster, tmp_path):
    """Runs a script that must show the demo and get a pod placed. Returns its output."""
    cluster.create(shared_node("n"), pod("p", gpu(1000)))
    home = tmp_path / "home"
    home.mkdir()

    def run(script, **options):
        output = manual.run(
            script,
            home,
            PATH=manual.path_with(programs.kubernetes()["kubectl"]),
            KUBECONFIG=cluster.plane.kubeconfig,
            SCHEDULERS_KUBECONFIG=cluster.kubeconfig(role=SCHEDULER),
            PORT=reserve_port(),
            **options,
        )
        assert manual.DEMO_RESULT.search(output)
        assert len(card_ids(cluster.pod("p"))) == 1
        return output

    return run


def test_from_the_package_which_leaves_nothing_when_removed(follow, tmp_path):
    manual.need_root_and_debian()
    building, *using = manual.blocks_under("On a machine")[0].splitlines()
    checks = """
        dpkg --verify allot
        dpkg-query --showformat='${Depends}\\n' --show allot
        zcat /usr/share/man/man1/allot-scheduler.1.gz >/dev/null
        dpkg --purge allot
        ! find "$HOME/usr" ! -type d | grep allot
    """
    manual.run(building, tmp_path)

    output = follow(
        "\n".join([*using, SCHEDULE, checks]),
        prelude=manual.AS_ONESELF + COVER_THE_SYSTEM,
        inside=OWN_MOUNTS,
    )

    assert re.search(r"^libc6 .*libssl3.*tzdata$", output, re.MULTILINE)


def test_from_make_install(follow):
    follow(manual.blocks_under("On a machine")[1] + FROM_HOME)


@pytest.mark.skipif(os.environ.get("ALLOT_FULL_SIZE") != "1", reason="needs ALLOT_FULL_SIZE=1")
def test_from_a_clone_that_is_then_removed(follow):
    """It builds what is committed, from nothing."""
    installing, showing = manual.blocks_under("On a machine")[1].splitlines()
    script = f"""
        unset BUILD SANITIZE WERROR
        git clone --quiet "$ORIGIN" "$HOME/a clone"
        (cd "$HOME/a clone" && {installing})
        rm -r "$HOME/a clone"
        {showing}
    """
    follow(script + FROM_HOME, ORIGIN=REPOSITORY.as_uri())
