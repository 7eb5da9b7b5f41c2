apiVersion: v2
name: allot
description: GPU sharing and batch scheduling for Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [gpu, scheduler, batch]
