# mpirun on two workers of two cards each. The image needs Open MPI, sshd and your program.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: mpi
spec:
  plugins:
    # Gives the master MPI_HOST, and every pod the same ssh key.
    mpi: []
  tasks:
    - name: master
      replicas: 1
      # The workers never end by themselves.
      policies:
        - event: TaskCompleted
          action: CompleteJob
      template:
        spec:
          # mpirun fails until every worker's sshd listens.
          restartPolicy: OnFailure
          containers:
            - name: launcher
              image: example.com/solver
              command: [sh, -c, 'mpirun --allow-run-as-root --host "$MPI_HOST" -np 2 solve']
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: sshd
              image: example.com/solver
              command: [sh, -c, "mkdir -p /run/sshd && exec /usr/sbin/sshd -D"]
              resources:
                limits: {nvidia.com/gpu: 2}
