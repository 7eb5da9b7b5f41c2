# A training job that needs a whole rack at once.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: train}
spec:
  minMember: 2
  queue: research
  networkTopology: {mode: hard, highestTierName: rack}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: train}
    spec:
      schedulerName: allot
      restartPolicy: Never
      containers:
        - name: worker
          image: example.com/train
          resources:
            limits: {nvidia.com/gpu: 4}
---
# A service that is no use with fewer than two replicas, and whose seventh is over its queue's cap.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
  annotations:
    scheduling.volcano.sh/group-min-member: "2"
    scheduling.volcano.sh/queue-name: serving
spec:
  replicas: 7
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels: {app: chat}
    spec:
      schedulerName: allot
      containers:
        - name: server
          image: example.com/chat
          resources:
            limits: {nvidia.com/gpu: 1}
