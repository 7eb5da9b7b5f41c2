# Four nodes. On a real cluster the device plugin writes the inventory annotation.
apiVersion: v1
kind: Node
metadata:
  name: a100-1
  annotations:
    hami.io/node-nvidia-register: >-
      [{"id":"GPU-a0","index":0,"count":10,"devmem":81920,"devcore":100,"type":"NVIDIA A100","numa":0,"health":true},
       {"id":"GPU-a1","index":1,"count":10,"devmem":81920,"devcore":100,"type":"NVIDIA A100","numa":0,"health":true},
       {"id":"GPU-a2","index":2,"count":10,"devmem":81920,"devcore":100,"type":"NVIDIA A100","numa":1,"health":true},
       {"id":"GPU-a3","index":3,"count":10,"devmem":81920,"devcore":100,"type":"NVIDIA A100","numa":1,"health":true}]
status:
  allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 40}
---
# An older plugin's encoding. The last card is unhealthy.
apiVersion: v1
kind: Node
metadata:
  name: t4-1
  annotations:
    hami.io/node-nvidia-register: >-
      GPU-t0,10,15360,100,NVIDIA T4,0,true:
      GPU-t1,10,15360,100,NVIDIA T4,0,true:
      GPU-t2,10,15360,100,NVIDIA T4,0,false:
status:
  allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 20}
---
# NVIDIA's stock plugin: whole cards only.
apiVersion: v1
kind: Node
metadata:
  name: stock-1
spec:
  taints:
    - {key: team, value: vision, effect: NoSchedule}
status:
  allocatable: {cpu: 32, memory: 256Gi, pods: 110, nvidia.com/gpu: 2}
---
apiVersion: v1
kind: Node
metadata:
  name: cpu-1
status:
  allocatable: {cpu: 16, memory: 64Gi, pods: 110}
