"""What the tests of vendors, MIG and the device config share."""

import json

from testbed.manifests import pod

from .running import simulate


def config_flags(folder, config):
    """`config` is the file's text, or what it holds."""
    file = folder / "device-config.yaml"
    file.write_text(config if isinstance(config, str) else json.dumps(config))
    return ("--device-config-file", file)


def numbered(*requests, **options):
    """A pod for each request. Their names sort in this order, in which they are placed."""
    return [pod(f"p{index:02}", limits, **options) for index, limits in enumerate(requests)]


def outcome(*manifests, flags=()):
    """The report on the last pod."""
    return list(simulate(*manifests, flags=flags).values())[-1]


def shares_of(report):
    return [(grant["memoryMiB"], grant["cores"]) for grant in report["grants"]]


def cards_of(pods):
    return [each["cards"] for each in pods.values()]
