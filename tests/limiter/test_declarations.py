"""Our declarations of CUDA are NVIDIA's."""

import re
import subprocess

import pytest

from testbed import REPOSITORY
from testbed.programs import Toolset, locate, nvml_header

SOURCE = REPOSITORY / "src"
HEADER = "targets/*/include/cuda.h"
CUDA_HEADERS = Toolset(
    "the CUDA header check", "cuda-13.2", ("cuda-cudart-dev=13.2",), {}, (HEADER,)
)
# The macro has cuda.h declare every exported name, instead of mapping plain names to the newest.
THEIRS = "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n#include <nvml.h>\n"
OURS = '#include "limiter/cuda_types.h"\n'
STRUCTS_IN_PART = {"CUmemAllocationProp", "CUmemPoolProps", "CUlaunchConfig", "CUgraphNodeParams"}


def compiled(text):
    """As assembly."""
    folders = (SOURCE, locate(CUDA_HEADERS)[HEADER].parent, nvml_header().parent)
    command = ["cc", "-S", "-o-", "-Werror", "-xc", "-", *(f"-I{each}" for each in folders)]
    text = f"#include <stddef.h>\n{text}"
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def facts_of_our_types():
    """C expressions: each constant, and the size and place of each type and field."""
    text = (SOURCE / "limiter/cuda_types.h").read_text()
    yield from re.findall(r"(\w+) = ", text)
    yield from re.findall(r"#define (\w+)", text)
    yield from (f"sizeof({name})" for name in re.findall(r"typedef (?!struct)[\w ]+ (\w+);", text))
    for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", text, re.DOTALL):
        if name not in STRUCTS_IN_PART:
            yield f"sizeof({name})"
        for field in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body):
            yield f"offsetof({name}, {field})"
            yield f"sizeof((({name} *)0)->{field})"


def test_functions_have_nvidias_signatures():
    ours = (SOURCE / "limiter/cuda_functions.h").read_text()
    uses = ",".join(re.findall(r"^\w+ (\w+)\(", ours, re.MULTILINE))
    compiled(f'{THEIRS}void *known[] = {{{uses}}};\n#include "limiter/cuda_functions.h"\n')


def test_the_check_of_signatures_can_fail():
    with pytest.raises(AssertionError, match="conflicting types"):
        compiled(f"{THEIRS}CUresult cuMemFree_v2(int pointer);")


def test_constants_and_structs_are_nvidias():
    facts = list(facts_of_our_types())
    table = f"long facts[] = {{{','.join(f'(long)({fact}) + 1' for fact in facts)}}};"

    def values(headers):
        numbers = re.findall(r"\.(?:quad|xword)\s+(\d+)", compiled(headers + table))
        return dict(zip(facts, numbers, strict=True))

    assert values(OURS) == values(THEIRS)


def test_each_hook_is_of_the_version_that_it_names():
    rows = re.findall(r"HOOKED\((cu\w+), (\d+)\)", (SOURCE / "limiter/entry_points.h").read_text())
    checks = []
    for name, version in rows:
        stream = "_ptsz" if name.endswith("_ptsz") else ""
        theirs = f"PFN_{name.partition('_')[0]}_v{version}{stream}"
        checks.append(f"{theirs} check_{name} = {name};")
    compiled(f"{THEIRS}#include <cudaTypedefs.h>\n" + "\n".join(checks))
