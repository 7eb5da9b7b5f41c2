"""What the limiter does to programs by being loaded, and where it can be."""

import json
import re
import subprocess
import sys

from testbed import limiter_release
from testbed.gpus import MIB
from testbed.limiter import CONTEXT_MIB, OUT_OF_MEMORY, SUCCESS, built, library
from testbed.programs import Toolset, locate

FUTURE_VERSION = 99000

BYSTANDER = """
import ctypes, os
status = open("/proc/self/status").readlines()
print([line for line in status if line.startswith(("Threads", "SigCgt", "SigBlk", "Umask"))])
print(os.listdir("/proc/self/fd"))
for name in ("cuInit", "cuMemAlloc_v2", "nvmlDeviceGetMemoryInfo", "curl_easy_init", "strlen"):
    print(name, hasattr(ctypes.CDLL(None), name))
"""
# Each of two libraries finds the other's function only if its look-up starts from itself.
INTERPOSER = """
#define _GNU_SOURCE
#include <dlfcn.h>
int depth(void) { int (*next)(void) = dlsym(RTLD_NEXT, "depth"); return next ? next() + 1 : 1; }
int sees_itself(void) { return dlsym(RTLD_DEFAULT, "sees_itself") != 0; }
"""
UNKNOWN_FUNCTIONS = f"""
from ctypes import *
cuda, found = CDLL("libcuda.so.1"), CFUNCTYPE(c_int)()
cuda.cuGetProcAddress(b"cuCtxCreate", byref(found), {FUTURE_VERSION}, c_uint64(0))
print(found(), cuda.cuGetProcAddress(b"cuNoSuchThing", byref(found), 13000, c_uint64(0)))
print(hasattr(cuda, "cuNoSuchThing"), hasattr(CDLL("libm.so.6"), "cuInit"))
"""
BINDINGS = """
import json, os, pynvml
from cuda.bindings import driver
pynvml.nvmlInit()
card = pynvml.nvmlDeviceGetHandleByIndex(0)
def nvml():
    both = (pynvml.nvmlDeviceGetMemoryInfo(card, form) for form in (None, pynvml.nvmlMemory_v2))
    return [[each.total >> 20, each.used >> 20, each.free >> 20] for each in both]
seen = {"before": nvml()}
if os.fork():  # As PyTorch's workers do: NVML in the parent, and CUDA in the child.
    raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
driver.cuInit(0)
driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(0)[1])
seen["results"] = [int(driver.cuMemAlloc(2000 << 20)[0]) for _ in range(2)]
seen["cuda"] = [each >> 20 for each in driver.cuMemGetInfo()[1:]]
print(json.dumps(seen | {"after": nvml()}))
"""
NVIDIA_PYTHON = Toolset(
    "the check with NVIDIA's Python bindings",
    "cuda-python-13",
    ("python=3.11", "cuda-bindings=13", "nvidia-ml-py=13"),
    {},
    ("bin/python3",),
)


def run_python(program, env, python=sys.executable):
    done = subprocess.run([python, "-c", program], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def elf_report(path, option):
    return subprocess.check_output(["readelf", "--wide", option, path], text=True)


def test_a_program_without_cuda_notices_nothing(machine):
    container = machine.container(4000)
    assert run_python(BYSTANDER, container.env) == run_python(BYSTANDER, {})
    assert not list((container.root / "usage").iterdir())


def test_dlsym_still_searches_from_its_caller(tmp_path):
    first, second = tmp_path / "first.so", tmp_path / "second.so"
    for path in (first, second):
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path, "-ldl"]
        subprocess.run(command, input=INTERPOSER, text=True, check=True)
    chained = {"LD_PRELOAD": f"{library()} {first} {second}"}
    assert run_python("import ctypes; print(ctypes.CDLL(None).depth())", chained) == "2\n"
    local = f"import ctypes; print(ctypes.CDLL('{first}').sees_itself())"
    assert run_python(local, {"LD_PRELOAD": str(library())}) == "1\n"


def test_unknown_functions_and_versions_pass_through(machine):
    output = run_python(UNKNOWN_FUNCTIONS, machine.env | machine.container(4000).env)
    assert output == run_python(UNKNOWN_FUNCTIONS, machine.env)
    assert output.startswith(str(FUTURE_VERSION))


def test_it_exports_only_its_hooks():
    names = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library()], text=True)
    assert [name for name in names.split() if not re.match("(cu|nvml)[A-Z]", name)] == ["dlsym"]


def test_nvidias_python_bindings_see_the_slice(machine):
    container = machine.container(4000)
    machine.start(container.env).do("alloc", "plain", 1000 * MIB)
    python = locate(NVIDIA_PYTHON)["bin/python3"]
    output = run_python(BINDINGS, machine.env | container.env, python)
    before, after = 1000 + CONTEXT_MIB, 3000 + 2 * CONTEXT_MIB
    assert json.loads(output.splitlines()[0]) == {
        "before": [[4000, before, 4000 - before]] * 2,
        "results": [SUCCESS, OUT_OF_MEMORY],
        "cuda": [4000 - after, 4000],
        "after": [[4000, after, 4000 - after]] * 2,
    }


def assert_needs_only_old_glibc(path):
    dynamic = elf_report(path, "--dynamic")
    assert set(re.findall(r"NEEDED.*\[(\w+)\.so", dynamic)) == {"libc", "libdl", "libpthread"}
    assert not re.search("RPATH|RUNPATH", dynamic)
    versions = re.findall(r"Name: GLIBC_2\.(\d+)", elf_report(path, "--version-info"))
    assert max(map(int, versions)) <= 17


def test_both_builds_work_under_the_oldest_glibc(machine):
    folder = built(".") / "release"
    for path in (library(), limiter_release.build(folder, "cuda-tenant")):
        assert_needs_only_old_glibc(path)
        assert_limits_under_old_glibc(machine, path, folder / "tests/stand_ins")


def assert_limits_under_old_glibc(machine, path, stand_ins):
    loader = limiter_release.loader()
    old = [loader, "--library-path", f"{loader.parent}:{stand_ins / 'cuda'}"]
    env = machine.container(4000, percent=50).env | {"LD_PRELOAD": str(path)}
    # Beside one under this machine's glibc, with which it shares the usage file.
    for count, prefix in enumerate((old, []), start=1):
        tenant = machine.spawn(env, [*prefix, stand_ins / "cuda-tenant", "cuda-12"])
        assert tenant.receive().result == SUCCESS
        tenant.do("launch", "kernel", 1000, 10)
        tenant.do("alloc", "plain", 1000 * MIB)
        assert tenant.do("left") == (4000 - count * (1000 + CONTEXT_MIB)) * MIB
