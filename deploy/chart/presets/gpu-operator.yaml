# Takes the place of NVIDIA's GPU Operator, and follows its ClusterPolicy. See docs/operator.md.
operator:
  enabled: true
