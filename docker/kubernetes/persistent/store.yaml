apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: varo
spec:
  template:
    spec:
      containers:
        - name: varo
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
