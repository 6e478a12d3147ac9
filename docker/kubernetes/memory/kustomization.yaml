# Data is in memory, and is lost whenever the container stops.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: store.yaml
