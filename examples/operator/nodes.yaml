# Two nodes as Node Feature Discovery or allot's detector leaves them, for a dry run.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    feature.node.kubernetes.io/pci-10de.present: "true"
    feature.node.kubernetes.io/system-os_release.ID: ubuntu
    feature.node.kubernetes.io/system-os_release.VERSION_ID: "24.04"
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels:
    feature.node.kubernetes.io/pci-10de.present: "true"
    feature.node.kubernetes.io/system-os_release.ID: rocky
    feature.node.kubernetes.io/system-os_release.VERSION_ID: "9.5"
