apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: varo
spec:
  template:
    spec:
      containers:
        - name: varo
          resources:
            requests:
              ephemeral-storage: 10Gi
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        # No sizeLimit: passing one evicts the pod, which deletes the data.
        - name: data
          emptyDir: {}
