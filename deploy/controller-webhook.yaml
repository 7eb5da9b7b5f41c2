# Sends Volcano's kinds to `allot controller --webhook-listen :8443`, which fills in the
# caBundle.
# `make manifests` writes this from chart/templates/controller-webhook.yaml, for allot-system.
apiVersion: v1
kind: Service
metadata:
  name: allot-controller-webhook
  namespace: allot-system
spec:
  selector: {app.kubernetes.io/name: allot, app.kubernetes.io/component: controller}
  ports:
    - {name: https, port: 443, targetPort: 8443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: allot-controller
webhooks:
  - name: batch.allot.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # The controller defaults and checks Jobs by itself, so none is refused for want of the webhook.
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service: {name: allot-controller-webhook, namespace: allot-system, path: /admit}
    rules:
      - apiGroups: [batch.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [flow.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [jobflows, jobtemplates]
        operations: [CREATE, UPDATE]
      - apiGroups: [topology.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [hypernodes]
        operations: [CREATE, UPDATE]
      - apiGroups: [scheduling.volcano.sh]
        apiVersions: [v1beta1]
        resources: [podgroups]
        operations: [CREATE] # Each write of a group's status is an update.
      - apiGroups: [scheduling.volcano.sh]
        apiVersions: [v1beta1]
        resources: [queues]
        operations: [CREATE, UPDATE, DELETE]
