"""A large JSON file is read an item at a time, and must read as a small one does."""

import json

import pytest

from testbed.manifests import gpu, pod, shared_node

from .running import allot, as_text, pods_by_name

STREAMED_BYTES = 4 << 20
PODS = 40
# Escapes, numbers and words, so that the window's edges fall within each.
BALLAST = ['😀 \\ " ]}', -12.5e3, True, None, {"k": [], "long": "x" * 97}]
BALLAST_BYTES = len(json.dumps(BALLAST, separators=(",", ":")))


def objects(repeats):
    pods = [pod(f"p{index}", gpu(1000 + index)) for index in range(PODS)]
    return shared_node("n"), [each | {"ballast": BALLAST * repeats} for each in pods]


NODE, LARGE_PODS = objects(STREAMED_BYTES // PODS // BALLAST_BYTES + 1)
KINDLESS = [{key: each[key] for key in each if key != "kind"} for each in LARGE_PODS]
LIST = as_text(NODE, *LARGE_PODS)


def simulate_text(text, status=0):
    return allot("simulate", "-o", "json", "-", stdin=text, status=status)


@pytest.fixture(scope="module")
def expected():
    node, pods = objects(0)
    return simulate_text(as_text(node, *pods))


ARRANGEMENTS = {
    "kubectl": lambda: json.dumps(
        {"items": [NODE, *LARGE_PODS], "kind": "List"}, separators=(",\r\n  ", ": ")
    ),
    "bom": lambda: LIST.encode("utf-8-sig"),
    "utf-16": lambda: LIST.encode("utf-16"),
    "array": lambda: json.dumps([NODE, *LARGE_PODS]),
    "lines": lambda: "\n".join(map(json.dumps, [NODE, *LARGE_PODS])),
    "pod-list": lambda: json.dumps(NODE) + json.dumps({"kind": "PodList", "items": KINDLESS}),
    "kind-last": lambda: json.dumps(NODE) + json.dumps({"items": KINDLESS, "kind": "PodList"}),
    "last-comma": lambda: f'{{"items": {json.dumps([NODE, *LARGE_PODS])[:-1]},], "kind": "List",}}',
    "nested": lambda: as_text(json.loads(LIST)),
    "then-yaml": lambda: f"{as_text(*LARGE_PODS)}\n---\n# the node\n{json.dumps(NODE)}",
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_large_file_reads_as_a_small_one(expected, arrangement):
    text = ARRANGEMENTS[arrangement]()
    assert len(text) > STREAMED_BYTES

    assert simulate_text(text) == expected


def test_dump_that_is_cut_short_is_an_error_and_keeps_its_whole_items():
    text = LIST[: LIST.rindex("xxx")]

    output, errors = simulate_text(text, status=1)

    assert f"standard input: byte {len(text) + 1}: expected" in errors
    assert "but the JSON ends" in errors
    assert len(pods_by_name(output)) == PODS - 1


def test_syntax_error_in_a_dump_names_its_byte():
    place = LIST.rindex("true")

    _, errors = simulate_text(f"{LIST[:place]}?{LIST[place:]}", status=1)

    assert f"byte {place + 1}: expected a value in JSON" in errors
