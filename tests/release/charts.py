"""Rendering the chart."""

import subprocess

import yaml

from testbed import programs
from testbed.rights import OWN_NAMESPACE

from .manual import CHART


def helm_template(*options, namespace=OWN_NAMESPACE, minor=programs.DEFAULT_MINOR):
    command = [programs.helm(), "template", "allot", CHART, f"--namespace={namespace}"]
    command += [f"--kube-version={minor}.0", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def render(*options, **where):
    result = helm_template(*options, **where)
    assert result.returncode == 0, result.stderr
    return objects_in(result.stdout)


def objects_in(text):
    """By kind and name. The one Role in kube-system has that as a third part."""
    objects = {}
    for each in filter(None, yaml.load_all(text, yaml.CSafeLoader)):
        key = (each["kind"], each["metadata"]["name"])
        key += ("kube-system",) * (each["metadata"].get("namespace") == "kube-system")
        assert key not in objects
        objects[key] = each
    return objects


def preset(name):
    return f"--values={CHART / 'presets' / name}.yaml"
