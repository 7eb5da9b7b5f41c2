# Sends new pods to `allot scheduler --webhook-listen :8443`, which fills in the caBundle.
# `make manifests` writes this from chart/templates/scheduler-webhook.yaml, for allot-system.
apiVersion: v1
kind: Service
metadata:
  name: allot-webhook
  namespace: allot-system
spec:
  selector: {app.kubernetes.io/name: allot, app.kubernetes.io/component: scheduler}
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
      service: {name: allot-webhook, namespace: allot-system, path: /webhook}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [allot-system]}
    objectSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
        - {key: app.kubernetes.io/name, operator: NotIn, values: [allot]}
