# Two whole A100s on one NUMA node.
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  template:
    metadata:
      annotations: {nvidia.com/use-gputype: A100, nvidia.com/numa-bind: "true"}
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - name: trainer
          image: trainer
          resources:
            limits: {cpu: 16, memory: 128Gi, nvidia.com/gpu: 2}
---
# Slices: 36000 MiB and 40% of the compute of one card each.
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat, namespace: ml}
spec:
  replicas: 3
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels: {app: chat}
    spec:
      schedulerName: allot
      containers:
        - name: server
          image: server
          resources:
            limits:
              {cpu: 4, memory: 32Gi, nvidia.com/gpu: 1, nvidia.com/gpumem: 36000, nvidia.com/gpucores: 40}
---
# The class may use 20000 MiB in all, so its fourth notebook waits.
apiVersion: v1
kind: ResourceQuota
metadata: {name: gpus, namespace: class}
spec:
  hard: {limits.nvidia.com/gpumem: 20000}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notebook, namespace: class}
spec:
  replicas: 4
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook}
      annotations: {nvidia.com/use-gputype: T4}
    spec:
      schedulerName: allot
      containers:
        - name: notebook
          image: notebook
          resources:
            limits: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1, nvidia.com/gpumem: 6000}
---
apiVersion: v1
kind: Pod
metadata: {name: render, namespace: vision}
spec:
  schedulerName: allot
  tolerations:
    - {key: team, value: vision}
  containers:
    - name: render
      image: render
      resources:
        limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: gateway, namespace: ml}
spec:
  schedulerName: allot
  containers:
    - name: gateway
      image: gateway
      resources:
        requests: {cpu: 500m, memory: 1Gi}
---
# No card has this much left.
apiVersion: v1
kind: Pod
metadata: {name: finetune, namespace: ml}
spec:
  schedulerName: allot
  containers:
    - name: trainer
      image: trainer
      resources:
        limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 60000}
