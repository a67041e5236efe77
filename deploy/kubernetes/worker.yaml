apiVersion: apps/v1
kind: Deployment
metadata:
  name: wakeline-worker
spec:
  # scaling.yaml sets the replicas.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      # Service links are variables such as WAKELINE_PORT=tcp://..., which would be read as settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
      containers:
        - name: worker
          image: wakeline
          args: [worker]
          ports:
            - {name: http, containerPort: 9090}
          envFrom:
            - configMapRef: {name: wakeline}
          env:
            - {name: WAKELINE_MONGO_URL_FILE, value: /etc/wakeline/mongo-url}
            - name: WAKELINE_ENCRYPTION_KEY # not a file, since a file could not be optional
              valueFrom: {secretKeyRef: {name: wakeline, key: encryption-key, optional: true}}
          volumeMounts:
            - {name: secrets, mountPath: /etc/wakeline, readOnly: true}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 8
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: secrets
          secret:
            secretName: wakeline
            items: [{key: mongo-url, path: mongo-url}] # a worker has no use for the signing secret
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wakeline-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or an outage of MongoDB would block every drain
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
