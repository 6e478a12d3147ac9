# A StatefulSet starts a pod only once the one before it has gone. A Deployment
# does not wait after an eviction, even with the Recreate strategy.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: varo
spec:
  # A second replica would be a second database behind the same Service.
  replicas: 1
  serviceName: varo
  # With the default policy, a pod that never becomes ready blocks the update that repairs it.
  podManagementPolicy: Parallel
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Requests drain for up to 20 s, and then the store closes.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: varo
          image: varo:local
          args: [start]
          env:
            - name: SURREAL_USER
              value: root
            - name: SURREAL_PASS_FILE
              value: /run/secrets/varo/password
            - name: SURREAL_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8000
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            # Varo reads this limit from its cgroup, and fills it with caches.
            limits:
              memory: 2Gi
          # Nothing answers until the store has recovered, which gets 10 minutes.
          startupProbe:
            httpGet: {path: /status, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /status, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: root-password
              mountPath: /run/secrets/varo
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        # No manifest holds a password. The pod waits until this Secret exists.
        - name: root-password
          secret:
            secretName: varo-root
            defaultMode: 0440
            items:
              - {key: password, path: password}
        # On disk, since what spills to a tmpfs counts as memory.
        - name: tmp
          emptyDir: {}
