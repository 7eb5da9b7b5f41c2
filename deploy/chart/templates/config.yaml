apiVersion: v1
kind: ConfigMap
metadata:
  name: allot
  namespace: {{ quote .Release.Namespace }}
data:
  device-config.yaml: {{ toJson .Values.deviceConfig }}
  scheduler.conf: {{ toJson .Values.scheduler.conf }}
  config.json: {{ toJson .Values.agent.nodeConfig }}
