# 4000 MiB and a quarter of the compute of one card.
apiVersion: v1
kind: Pod
metadata:
  name: slice
spec:
  schedulerName: allot
  containers:
    - name: main
      image: busybox
      command: [sleep, infinity]
      resources:
        limits:
          nvidia.com/gpu: 1
          nvidia.com/gpumem: 4000
          nvidia.com/gpucores: 25
