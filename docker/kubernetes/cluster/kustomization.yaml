# Three nodes share a PostgreSQL that runs elsewhere. The Secret varo-store holds its URL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - disruptions.yaml
patches:
  - path: store.yaml
  # The pod is that of the other ways, under a Deployment.
  - target: {kind: StatefulSet, name: varo}
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: Deployment}
      - {op: remove, path: /spec/serviceName}
      - {op: remove, path: /spec/podManagementPolicy}
      - {op: replace, path: /spec/replicas, value: 3}
