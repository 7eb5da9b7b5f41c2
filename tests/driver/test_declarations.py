"""The compiler holds src/node/nvml_api.h against NVIDIA's own header."""

import os
import re
import subprocess

import pytest

from testbed import REPOSITORY, programs

OURS = re.sub(r"/\*.*?\*/", "", (REPOSITORY / "src/node/nvml_api.h").read_text(), flags=re.DOTALL)
PROTOTYPE = re.compile(r"^(?:nvml_result|const char \*)\s*(nvml[A-Z]\w+)\([^;]*;", re.MULTILINE)

HANDLES = {
    "struct nvml_device": "nvmlDevice_t",
    "struct nvml_event_set": "nvmlEventSet_t",
    "struct nvml_gpu_instance": "nvmlGpuInstance_t",
    "struct nvml_compute_instance": "nvmlComputeInstance_t",
}

# Their name for each of our types, and for its fields in our order.
RECORDS = {
    "struct nvml_pci": "nvmlPciInfo_t busIdLegacy domain bus device pciDeviceId pciSubSystemId"
    " busId",
    "struct nvml_memory": "nvmlMemory_t total free used",
    "struct nvml_memory_v2": "nvmlMemory_v2_t version total reserved free used",
    "struct nvml_utilization": "nvmlUtilization_t gpu memory",
    "union nvml_number": "nvmlValue_t siVal uiVal ulVal ullVal sllVal",
    "struct nvml_field": "nvmlFieldValue_t fieldId scopeId timestamp latencyUsec valueType"
    " nvmlReturn value",
    "struct nvml_event": "nvmlEventData_t device eventType eventData gpuInstanceId"
    " computeInstanceId",
    "struct nvml_fabric": "nvmlGpuFabricInfo_t clusterUuid status cliqueId state",
    "struct nvml_placement": "nvmlGpuInstancePlacement_t start size",
    "struct nvml_compute_placement": "nvmlComputeInstancePlacement_t start size",
    "struct nvml_gpu_profile": "nvmlGpuInstanceProfileInfo_t id isP2pSupported sliceCount"
    " instanceCount multiprocessorCount copyEngineCount decoderCount encoderCount jpegCount"
    " ofaCount memorySizeMB",
    "struct nvml_compute_profile": "nvmlComputeInstanceProfileInfo_t id sliceCount instanceCount"
    " multiprocessorCount sharedCopyEngineCount sharedDecoderCount sharedEncoderCount"
    " sharedJpegCount sharedOfaCount",
    "struct nvml_gpu_instance_info": "nvmlGpuInstanceInfo_t device id profileId placement",
    "struct nvml_compute_instance_info": "nvmlComputeInstanceInfo_t device gpuInstance id profileId"
    " placement",
}

RENAMED_CONSTANTS = {
    "NVML_EVENT_DOUBLE_BIT_ECC": "nvmlEventTypeDoubleBitEccError",
    "NVML_EVENT_XID": "nvmlEventTypeXidCriticalError",
    "NVML_MEMORY_VERSION": "nvmlMemory_v2",
}


def equal(ours, theirs):
    return f'_Static_assert(({ours}) == ({theirs}), "");'


def constant_checks(header):
    for name in [*re.findall(r"(NVML_\w+) =", header), "NVML_MEMORY_VERSION"]:
        yield equal(f"(long)OUR_{name}", f"(long){RENAMED_CONSTANTS.get(name, name)}")


def layout_checks(header):
    for record, body in re.findall(r"((?:struct|union) \w+) \{(.*?)\};", header, re.DOTALL):
        their_record, *their_fields = RECORDS[record].split()
        yield equal(f"sizeof({record})", f"sizeof({their_record})")
        yield equal(f"_Alignof({record})", f"_Alignof({their_record})")
        fields = re.findall(r"(\w+)(?:\[\w+\])?[,;]", body)
        for ours, theirs in zip(fields, their_fields, strict=True):
            yield equal(f"offsetof({record}, {ours})", f"offsetof({their_record}, {theirs})")
            yield equal(f"sizeof(({record} *)0)->{ours}", f"sizeof(({their_record} *)0)->{theirs}")


def their_type(match):
    ours = match[0]
    return f"__typeof__(*({HANDLES[ours]})0)" if ours in HANDLES else RECORDS[ours].split()[0]


def signature_checks(header):
    """Uses each function, so that it must exist, and declares it again with their types."""
    for prototype in PROTOTYPE.finditer(header):
        yield equal(f"sizeof &{prototype[1]}", "sizeof(void *)")
        yield re.sub(r"struct nvml_\w+", their_type, prototype[0])


def complaints(header):
    source = [
        "#define NVML_NO_UNVERSIONED_FUNC_DEFS",  # Or it hides the first version of a function.
        "#include <stddef.h>",
        f'#include "{programs.nvml_header()}"',
        PROTOTYPE.sub("", header).replace("NVML_", "OUR_NVML_").replace("#pragma once", ""),
        *constant_checks(header),
        *layout_checks(header),
        *signature_checks(header),
    ]
    command = [os.environ.get("CC", "cc"), "-std=c17", "-fsyntax-only", "-w", "-xc", "-"]
    result = subprocess.run(
        command, input="\n".join(source), capture_output=True, text=True, check=False
    )
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr


def test_our_declarations_match_nvidias():
    assert len(PROTOTYPE.findall(OURS)) == len(re.findall(r"\bnvml[A-Z]", OURS))
    assert complaints(OURS) == ""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("NVML_ERROR_IN_USE = 19", "NVML_ERROR_IN_USE = 20"),
        ("unsigned clique;", "unsigned short clique;"),
        ("unsigned long long *millijoules", "unsigned *millijoules"),
        ("struct nvml_memory_v2 *memory", "struct nvml_memory *memory"),
        ("nvmlShutdown", "nvmlShutDown"),
    ],
)
def test_a_planted_mistake_is_noticed(right, wrong):
    assert "error" in complaints(OURS.replace(right, wrong))
