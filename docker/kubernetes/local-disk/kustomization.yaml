# Data is on the node's disk. It outlasts the container, and is lost with the pod.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: store.yaml
