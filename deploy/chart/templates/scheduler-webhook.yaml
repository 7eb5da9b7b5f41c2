{{- if and .Values.scheduler.enabled .Values.scheduler.webhook }}
apiVersion: v1
kind: Service
metadata:
  name: allot-webhook
  namespace: {{ quote .Release.Namespace }}
spec:
  selector: {{ include "allot.labels" "scheduler" }}
  ports:
    - {name: https, port: 443, targetPort: 8443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: allot
webhooks:
  - name: pods.allot.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # The books are exact without the webhook, so pods are never refused for want of it.
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service: {name: allot-webhook, namespace: {{ quote .Release.Namespace }}, path: /webhook}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote .Release.Namespace }}]}
    objectSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
        - {key: app.kubernetes.io/name, operator: NotIn, values: [allot]}
{{- end }}
