# Takes the place of Volcano's scheduler, controllers and admission. Its vGPU plugin stays.
# See docs/from-volcano.md.
schedulerNames: {volcano: true}
defaultSchedulerName: volcano # So that Volcano finds its Jobs' pods, should you go back.
agent:
  flags:
    resource: [nvidia.com/gpu, volcano.sh/vgpu-number]
admissionPolicy:
  plugins:
    volcano: kube-system/volcano-device-plugin
