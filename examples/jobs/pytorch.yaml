# Data-parallel training on four cards. All four pods start together, or none does.
# Put your own image and script in place of these.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pytorch
spec:
  plugins:
    # Sets MASTER_ADDR, MASTER_PORT, WORLD_SIZE and RANK, which init_process_group() reads.
    pytorch: ["--port=29500"]
  # The other ranks cannot go on without one that is lost, so all start again.
  policies:
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  maxRetry: 3
  tasks:
    - name: master
      replicas: 1
      template: &trainer
        spec:
          restartPolicy: Never
          containers:
            - name: trainer
              image: example.com/train
              command: [python, train.py]
              resources:
                limits: {nvidia.com/gpu: 1}
    - name: worker
      replicas: 3
      template: *trainer
