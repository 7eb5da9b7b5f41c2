# The built-in vendor table. A device config's own `vendors` list has the same form, and
# docs/vendors.md explains each key. In any text, {name} stands for the row's name.
vendors:
  - name: NVIDIA
    resourceCountName: nvidia.com/gpu
    resourceMemoryName: nvidia.com/gpumem
    resourceMemoryPercentageName: nvidia.com/gpumem-percentage
    resourceCoreName: nvidia.com/gpucores
    resourcePriorityName: nvidia.com/priority
    defaultGPUNum: 1
    wholeIsExclusive: true
    inventory: hami.io/node-nvidia-register
    links: hami.io/node-nvidia-score
    stem: vgpu
    useTypes: nvidia.com/use-gputype
    avoidTypes: nvidia.com/nouse-gputype
    useIds: nvidia.com/use-gpuuuid
    avoidIds: nvidia.com/nouse-gpuuuid
    numaBind: nvidia.com/numa-bind
    modes: nvidia.com/vgpu-mode
    hidingEnv: NVIDIA_VISIBLE_DEVICES=none
    servedByAgent: true

  - name: gpushare
    resourceCountName: aliyun.com/gpu-mem
    protocol: gpushare
    inventory: allot.dev/gpushare-cards
    chargedAs: nvidia.com/gpu
    servedByAgent: true

  - name: volcano-vgpu
    protocol: volcano-vgpu
    cardsOf: NVIDIA
    resourceCountName: volcano.sh/vgpu-number
    resourceMemoryName: volcano.sh/vgpu-memory
    resourceMemoryPercentageName: volcano.sh/vgpu-memory-percentage
    resourceCoreName: volcano.sh/vgpu-cores
    defaultGPUNum: 1
    inventory: volcano.sh/node-vgpu-register
    cardCores: 100
    useTypes: nvidia.com/use-gputype
    avoidTypes: nvidia.com/nouse-gputype
    useIds: volcano.sh/vgpu-use-gpuuuid
    avoidIds: volcano.sh/vgpu-nouse-gpuuuid
    modes: volcano.sh/vgpu-mode
    servedByAgent: true

  - name: volcano-gpu
    protocol: volcano-index
    chargedAs: nvidia.com/gpu
    resourceCountName: volcano.sh/gpu-number
    resourceMemoryName: volcano.sh/gpu-memory
    cardCores: 100

  - name: DCU
    resourceCountName: hygon.com/dcunum
    resourceMemoryName: hygon.com/dcumem
    resourceCoreName: hygon.com/dcucores
    defaultCores: 100
    inventory: hami.io/node-dcu-register
    stem: dcu
    useTypes: hygon.com/use-dcutype
    avoidTypes: hygon.com/nouse-dcutype
    useIds: hygon.com/use-gpuuuid
    avoidIds: hygon.com/nouse-gpuuuid

  - name: AMD
    resourceCountName: amd.com/gpu
    resourceMemoryName: amd.com/gpumem
    resourceCoreName: amd.com/gpucores
    defaultCores: 100
    coresInUnits: true
    inventory: hami.io/node-amd-register
    stem: amd
    recordsType: true
    useTypes: amd.com/use-gputype
    avoidTypes: amd.com/nouse-gputype
    useIds: amd.com/use-gpu-uuid
    avoidIds: amd.com/nouse-gpu-uuid

  - name: Biren
    resourceCountName: birentech.com/gpu
    cardCores: 100
    inventory: hami.io/node-biren-register
    useTypes: birentech.com/use-biren
    avoidTypes: birentech.com/nouse-biren
    useIds: birentech.com/use-gpuuuid
    avoidIds: birentech.com/nouse-gpuuuid

  - name: Vastai
    resourceCountName: vastaitech.com/va
    cardCores: 100
    inventory: hami.io/node-va-register
    linkedBy: AIC
    useTypes: vastaitech.com/use-va
    avoidTypes: vastaitech.com/nouse-va
    useIds: vastaitech.com/use-gpuuuid
    avoidIds: vastaitech.com/nouse-gpuuuid

  - name: XPU
    resourceCountName: kunlunxin.com/vxpu
    resourceMemoryName: kunlunxin.com/vxpu-memory
    templates: [{memory: 24576}, {memory: 49152}]
    memoryAllocatable: 98304
    coresFollowMemory: true
    equalShares: true
    cardCores: 100
    inventory: hami.io/node-register-xpu
    stem: xpu
    useIds: hami.io/use-xpu-uuid
    avoidIds: hami.io/no-use-xpu-uuid

  - name: GCU
    resourceCountName: enflame.com/gcu
    inferredIds: -GCU-
    cardMemory: 100
    defaultCores: 100
    stem: enflame-gcu

  - name: Metax-GPU
    resourceCountName: metax-tech.com/gpu
    inferredIds: -metax-
    cardMemory: 65536
    defaultCores: 100
    stem: metax-gpu

  # Iluvatar
  - name: MR-V100
    resourceCountName: iluvatar.ai/{name}-vgpu
    resourceMemoryName: iluvatar.ai/{name}.vMem
    resourceCoreName: iluvatar.ai/{name}.vCore
    memoryFactor: 256
    severalAreWhole: true
    inventory: hami.io/node-{name}-register
    useIds: hami.io/use-{name}-uuid
    avoidIds: hami.io/no-use-{name}-uuid
    containerNameEnv: SOL_CONTINER_NAME # So spelt.
  - {name: MR-V50, like: MR-V100}
  - {name: BI-V100, like: MR-V100}
  - {name: BI-V150, like: MR-V100}

  # Huawei Ascend
  - name: Ascend910A
    resourceCountName: huawei.com/{name}
    resourceMemoryName: huawei.com/{name}-memory
    resourceCoreName: huawei.com/{name}-core
    memoryAllocatable: 32768
    memoryCapacity: 32768
    templates:
      - {name: vir02, memory: 2184}
      - {name: vir04, memory: 4369}
      - {name: vir08, memory: 8738}
      - {name: vir16, memory: 17476}
    softMode: huawei.com/vnpu-mode
    softNodes: hami-vnpu-core
    cardCores: 100
    inventory: hami.io/node-register-{name}
    linkedBy: NetworkID
    runtimeRecord: huawei.com/{name}
    useIds: hami.io/use-{name}-uuid
    avoidIds: hami.io/no-use-{name}-uuid
    hidingEnv: ASCEND_VISIBLE_DEVICES=
  - name: Ascend910B2
    like: Ascend910A
    memoryAllocatable: 65536
    memoryCapacity: 65536
    templates:
      - {name: vir03_1c_8g, memory: 8192}
      - {name: vir06_1c_16g, memory: 16384}
      - {name: vir12_3c_32g, memory: 32768}
  - name: Ascend910B3
    like: Ascend910B2
    templates:
      - {name: vir05_1c_16g, memory: 16384}
      - {name: vir10_3c_32g, memory: 32768}
  - {name: Ascend910B4-1, like: Ascend910B3}
  - {name: Ascend910C, like: Ascend910B3, superPod: true}
  - name: Ascend910B4
    like: Ascend910A
    templates:
      - {name: vir05_1c_8g, memory: 8192}
      - {name: vir10_3c_16g, memory: 16384}
  - name: Ascend310P
    like: Ascend910A
    memoryAllocatable: 21527
    memoryCapacity: 24576
    templates:
      - {name: vir01, memory: 3072}
      - {name: vir02, memory: 6144}
      - {name: vir04, memory: 12288}

  # Their plugins need records of their own kinds. A pod bound without one would fail, so it waits.
  - name: MLU
    unsupported: true
    resourceCountName: cambricon.com/vmlu
    resourceMemoryName: cambricon.com/mlu.smlu.vmemory
    resourceCoreName: cambricon.com/mlu.smlu.vcore
  - name: Mthreads
    unsupported: true
    resourceCountName: mthreads.com/vgpu
    resourceMemoryName: mthreads.com/sgpu-memory
    resourceCoreName: mthreads.com/sgpu-core
  - name: Metax-SGPU
    unsupported: true
    resourceCountName: metax-tech.com/sgpu
    resourceMemoryName: metax-tech.com/vmemory
    resourceCoreName: metax-tech.com/vcore
  - name: Enflame
    unsupported: true
    resourceCountName: enflame.com/drs-gcu
    resourceMemoryName: enflame.com/gcu-memory
    resourceCoreName: enflame.com/gcu-core
  - name: Enflame-VGCU # HAMi up to v2.9.
    unsupported: true
    resourceCountName: enflame.com/vgcu
    resourceMemoryPercentageName: enflame.com/vgcu-percentage
  - name: Iluvatar # HAMi up to v2.6.
    unsupported: true
    resourceCountName: iluvatar.ai/vgpu
    resourceMemoryName: iluvatar.ai/vcuda-memory
    resourceCoreName: iluvatar.ai/vcuda-core
