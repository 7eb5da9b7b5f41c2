# Takes the place of gpushare's extender. Its device plugin stays. See docs/from-gpushare.md.
agent:
  flags:
    resource: [aliyun.com/gpu-mem]
admissionPolicy:
  plugins:
    gpushare: kube-system/gpushare-device-plugin
