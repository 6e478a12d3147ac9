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
              value: rocksdb:///data/store?cold=/cold/store&hot-size=10GiB&wal=/wal/store
            - name: SURREAL_RESTORE_IF_EMPTY
              value: "true"
            - name: SURREAL_BACKUP_KEY_FILE
              value: /run/secrets/backup/key
          # SURREAL_BACKUP and the AWS_* settings.
          envFrom:
            - secretRef:
                name: varo-backup
          resources:
            # Compactions and large commits need room beyond hot-size.
            requests:
              ephemeral-storage: 20Gi
          # A restore gets an hour.
          startupProbe:
            failureThreshold: 1800
          volumeMounts:
            - name: data
              mountPath: /data
            - name: cold
              mountPath: /cold
            - name: wal
              mountPath: /wal
            - name: backup-key
              mountPath: /run/secrets/backup
              readOnly: true
      volumes:
        - name: data
          emptyDir: {}
        - name: backup-key
          secret:
            secretName: varo-backup-key
            defaultMode: 0440
            items:
              - {key: key, path: key}
  volumeClaimTemplates:
    - metadata:
        name: cold
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 200Gi
    # Every commit syncs here, and the backlog waits here while the archive is down.
    - metadata:
        name: wal
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
