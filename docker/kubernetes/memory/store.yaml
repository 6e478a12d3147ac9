apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: varo
spec:
  template:
    spec:
      containers:
        - name: varo
          env:
            - name: SURREAL_PATH
              value: memory
