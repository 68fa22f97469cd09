# Two replicas on an external Postgres, each terminating TLS. docs/team.md shows how to create the two secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: caveman
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: caveman
  template:
    metadata:
      labels:
        app.kubernetes.io/name: caveman
    spec:
      automountServiceAccountToken: false
      # A service called caveman would otherwise add its own CAVEMAN_ variables.
      enableServiceLinks: false
      # Longer than the preStop sleep plus CAVEMAN_DRAIN_SECONDS.
      terminationGracePeriodSeconds: 620
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: caveman
      containers:
        - name: proxy
          # Build deploy/Dockerfile, push it, and name it here.
          image: registry.example.com/caveman-proxy:0.2.0
          ports:
            - name: https
              containerPort: 8787
          envFrom:
            - secretRef:
                name: caveman
          env:
            # Referenced explicitly, so that a pod fails to start without it instead of using a local SQLite store.
            - name: CAVEMAN_MIDDLEWARE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: caveman
                  key: CAVEMAN_MIDDLEWARE_DATABASE_URL
            - name: CAVEMAN_CCR_MAX_BYTES
              value: "21474836480"
            - name: CAVEMAN_TLS_CERT_FILE
              value: /tls/tls.crt
            - name: CAVEMAN_TLS_KEY_FILE
              value: /tls/tls.key
          livenessProbe:
            httpGet: { path: /health/live, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /health/ready, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # New connections arrive until the endpoint's removal has propagated to every node.
            preStop:
              sleep:
                seconds: 10
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: tls, mountPath: /tls, readOnly: true }
            - { name: scratch, mountPath: /data, subPath: data }
            - { name: scratch, mountPath: /tmp, subPath: tmp }
      volumes:
        - name: tls
          secret:
            secretName: caveman-tls
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: caveman
spec:
  selector:
    app.kubernetes.io/name: caveman
  ports:
    - name: https
      port: 443
      targetPort: https
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: caveman
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: caveman
