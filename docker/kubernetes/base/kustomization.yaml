# What the ways to run share. Apply one of them, and not this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - statefulset.yaml
labels:
  - pairs:
      app.kubernetes.io/name: varo
    includeSelectors: true
