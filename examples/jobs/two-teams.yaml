# Two teams each ask for 16 cards. On a cluster of 16, vision gets 12 and speech gets 4.
#
#   allot simulate examples/teams/1-cluster.yaml examples/jobs/two-teams.yaml
#
# On a cluster, a team that came first gives cards back only if the scheduler reclaims, as it does
# with --scheduler-conf examples/volcano-scheduler.conf.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: vision}
spec: {weight: 3}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: speech}
spec: {weight: 1}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: vision}
spec:
  queue: vision
  # Each trial stands alone, so the Job runs with however many cards its queue gets.
  minAvailable: 1
  tasks:
    - name: trial
      replicas: 16
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: trial
              image: example.com/sweep
              resources:
                limits: {nvidia.com/gpu: 1}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: speech}
spec:
  queue: speech
  minAvailable: 1
  tasks:
    - name: trial
      replicas: 16
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: trial
              image: example.com/sweep
              resources:
                limits: {nvidia.com/gpu: 1}
