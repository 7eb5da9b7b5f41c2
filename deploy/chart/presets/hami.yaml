# Takes the place of HAMi's scheduler and webhook. Its device plugin stays. See docs/from-hami.md.
schedulerNames: {hami-scheduler: true}
defaultSchedulerName: hami-scheduler # So that HAMi finds waiting pods, should you go back.
scheduler:
  flags:
    gpu-scheduler-policy: spread
    legacy-metrics: true
agent:
  flags:
    legacy-metrics: true
admissionPolicy:
  plugins:
    hami: kube-system/hami-device-plugin
