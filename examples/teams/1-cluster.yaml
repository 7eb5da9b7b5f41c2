# Two racks of eight cards, shared by two teams.
apiVersion: v1
kind: NodeList
items:
  - metadata: {name: gpu-1, labels: {rack: a}}
    status: &size
      allocatable: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "4"}
  - metadata: {name: gpu-2, labels: {rack: a}}
    status: *size
  - metadata: {name: gpu-3, labels: {rack: b}}
    status: *size
  - metadata: {name: gpu-4, labels: {rack: b}}
    status: *size
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: research}
spec: {weight: 3}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: serving}
spec:
  weight: 1
  capability: {nvidia.com/gpu: "6"}
