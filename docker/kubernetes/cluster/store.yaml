apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: varo
spec:
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: varo
      containers:
        - name: varo
          env:
            - name: SURREAL_PATH_FILE
              value: /run/secrets/varo-store/url
            # The image sets this one, and Varo refuses both.
            - name: SURREAL_PATH
              value: ""
          volumeMounts:
            - name: store-url
              mountPath: /run/secrets/varo-store
              readOnly: true
      volumes:
        - name: store-url
          secret:
            secretName: varo-store
            defaultMode: 0440
            items:
              - {key: url, path: url}
