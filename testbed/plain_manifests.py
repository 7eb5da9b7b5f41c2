"""Writes deploy/*.yaml, the plain form of the chart's rights, webhooks and policies."""

import re
import subprocess
import sys

from testbed import REPOSITORY, programs

DEPLOY = REPOSITORY / "deploy"
NAMESPACE = "allot-system"
NAMESPACE_MANIFEST = f"apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {NAMESPACE}\n---\n"

# By file: its template, and what it is for.
FILES = {
    "rbac.yaml": ("scheduler-rbac.yaml", "The least that `allot scheduler --leader-elect` needs."),
    "controller-rbac.yaml": (
        "controller-rbac.yaml",
        "The least that `allot controller --leader-elect` needs.",
    ),
    "agent-rbac.yaml": ("agent-rbac.yaml", "The least that `allot agent` needs."),
    "operator-rbac.yaml": (
        "operator-rbac.yaml",
        "The least that `allot operator` needs. Kubernetes lets it give only what it has, so it\n"
        "also holds the rights of its operands.",
    ),
    "webhook.yaml": (
        "scheduler-webhook.yaml",
        "Sends new pods to `allot scheduler --webhook-listen :8443`, which fills in the caBundle.",
    ),
    "controller-webhook.yaml": (
        "controller-webhook.yaml",
        "Sends Volcano's kinds to `allot controller --webhook-listen :8443`, which fills in the\n"
        "caBundle.",
    ),
    "flowschema.yaml": (
        "flowschema.yaml",
        "Gives allot the priority levels of kube-scheduler and kube-controller-manager, so that a\n"
        "burst of writes cannot starve a Lease. Before Kubernetes 1.29 the version is v1beta2.",
    ),
    "admission-policy.yaml": (
        "admission-policy.yaml",
        "Guards grants of cards, and confines each agent to its node. It needs Kubernetes 1.30.\n"
        "Read docs/security.md first: this form lets no other device plugin mark a pod as served.",
    ),
}


def text_of(file: str) -> str:
    template, purpose = FILES[file]
    command = [str(programs.helm()), "template", "allot", str(DEPLOY / "chart")]
    command += [f"--namespace={NAMESPACE}", f"--kube-version={programs.DEFAULT_MINOR}.0"]
    command += [f"--show-only=templates/{template}"]
    command += ["--set=operator.enabled=true"] * file.startswith("operator")
    rendered = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    body = re.sub(r"^(# Source: .*)?\n", "", rendered, flags=re.MULTILINE).removeprefix("---\n")
    origin = f"`make manifests` writes this from chart/templates/{template}, for {NAMESPACE}."
    heading = "".join(f"# {line}\n" for line in (*purpose.splitlines(), origin))
    namespace = NAMESPACE_MANIFEST if file.endswith("rbac.yaml") else ""
    return heading + namespace + body.replace(f'"{NAMESPACE}"', NAMESPACE)


if __name__ == "__main__":
    try:
        for name in FILES:
            (DEPLOY / name).write_text(text_of(name))
    except (programs.TierUnavailableError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
