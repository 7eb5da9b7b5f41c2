# Takes the place of NVIDIA's GPU Operator, and follows its ClusterPolicy.
# Install the release in the namespace of its operands. See docs/from-gpu-operator.md.
operator:
  enabled: true
