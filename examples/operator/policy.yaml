# NVIDIA's driver and container toolkit, with allot's agent as the device plugin.
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  driver:
    version: 595.91.07
    upgradePolicy:
      autoUpgrade: true
      maxParallelUpgrades: 4 # As many as the largest gang has nodes, and it is stopped only once.
      maxUnavailable: 25%
      podDeletion: {deleteEmptyDir: true}
