# Data is on a persistent volume, which outlasts the pod and the StatefulSet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: store.yaml
