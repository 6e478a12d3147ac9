# Hot data is on the node's disk, cold data and the log on volume claims, and all
# of it in an archive. A pod that starts with an empty disk restores itself.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: store.yaml
