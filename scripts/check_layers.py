"""Checks that includes point down the list of layers, and that the deciding layers stay pure."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the top. docs/architecture.md says what each is for.
LAYERS = (
    "cli",
    "sim",
    "daemon",
    "node",
    "view",
    "kube",
    "net",
    "operator",
    "control",
    "dialect",
    "sched",
    "model",
    "base",
)
# A library of its own, which shares one header with one layer.
LIMITER = "limiter"
LIMITER_LAYOUT = ("node", "limiter/layout.h")
PURE_LAYERS = ("operator", "control", "dialect", "sched", "model")
IMPURE_HEADER = re.compile(
    r"base/(file|log|zone)\.h|time\.h|unistd\.h|fcntl\.h|(sys|curl|event2)/.*"
)
INCLUDE = re.compile(r'\s*#\s*include\s*(?P<quote>["<])(?P<header>[^">]+)[">]')


def objection(layer: str, header: str, *, is_ours: bool) -> str | None:
    if layer in PURE_LAYERS and IMPURE_HEADER.fullmatch(header):
        return f"{layer}/ is pure, and cannot use {header}"
    target = header.partition("/")[0]
    if layer == LIMITER:
        is_foreign = target in LAYERS or (is_ours and (target != LIMITER or ".." in header))
        return f"{LIMITER}/ stands apart, and cannot use {header}" if is_foreign else None
    if target == LIMITER:
        is_layout = (layer, header) == LIMITER_LAYOUT
        return None if is_layout else f"{layer}/ cannot use {header}"
    if is_ours and (target not in LAYERS or ".." in header):
        return f"{header} does not start with a layer"
    if target in LAYERS and LAYERS.index(target) < LAYERS.index(layer):
        return f"{header} is above {layer}/"
    return None


def findings(root: Path) -> Iterator[str]:
    for file in sorted(root.rglob("*.[ch]")):
        layer = file.relative_to(root).parts[0]
        if layer not in (*LAYERS, LIMITER):
            yield f"{file}: {layer} is not a layer"
            continue
        for number, line in enumerate(file.read_text().splitlines(), start=1):
            found = INCLUDE.match(line)
            if found and (why := objection(layer, found["header"], is_ours=found["quote"] == '"')):
                yield f"{file}:{number}: {why}"


if __name__ == "__main__":
    sys.exit("\n".join(findings(Path(sys.argv[1]))) or None)
