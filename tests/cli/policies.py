"""ClusterPolicies that more than one suite uses."""

ON = {"enabled": True}
NAMED = {"name": "settings"}

# Every operand that can run beside the others, with most of what can be set on it.
EVERYTHING = {
    "daemonsets": {"labels": {"team": "ops"}, "rollingUpdate": {"maxUnavailable": "10%"}},
    "psa": ON,
    "driver": {
        "resources": {"requests": {"cpu": "0.5", "memory": "1024Mi"}, "limits": {"cpu": 2}},
        "imagePullSecrets": ["pull"],
        "env": [{"name": "EMPTY", "value": ""}, {"name": "NODE_NAME", "value": "own"}],
        "rdma": {"enabled": True, "useHostMofed": True},
        "kernelModuleConfig": NAMED,
        "certConfig": NAMED,
        "repoConfig": {"configMapName": "settings"},
        "licensingConfig": {"secretName": "licence"},
        "virtualTopology": {"config": "settings"},
        "secretEnv": "secrets",
        "livenessProbe": {"periodSeconds": 60},
        "hostNetwork": False,
    },
    "gds": ON,
    "gdrcopy": ON,
    "toolkit": {
        "env": [{"name": "CONTAINERD_SOCKET", "value": "/run/k3s/containerd/containerd.sock"}]
    },
    "devicePlugin": {"version": "v0.20.0", "config": NAMED | {"default": "a"}},
    "dcgm": ON | {"hostNetwork": True},
    "dcgmExporter": {
        "config": NAMED,
        "enablePodLabels": True,
        "podLabelAllowlistRegex": ["^a$", "^b$"],
        "hpcJobMapping": ON,
        "service": {"internalTrafficPolicy": "Local"},
    },
    "migManager": {"config": NAMED},
    "nodeStatusExporter": ON,
    "sandboxWorkloads": ON | {"mode": "kata"},
    "vgpuManager": ON | {"repository": "example.com/own", "version": "1.0"},
    "ccManager": ON | {"defaultMode": "off"},
}
