apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: varo
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: varo
