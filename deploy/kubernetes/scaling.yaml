# Needs KEDA. It asks Kafka for the lag, so it works when no worker is alive to report it.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: wakeline-worker
spec:
  scaleTargetRef:
    name: wakeline-worker
  minReplicaCount: 2 # never 0: workers also process posted events and deliver webhooks
  maxReplicaCount: 6 # a worker beyond the topic's partitions reads nothing
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600 # each change rebalances the group
  triggers:
    - type: kafka
      metadata:
        # These three repeat kustomization.yaml.
        bootstrapServers: kafka.kafka.svc:9092
        topic: openlineage.events
        consumerGroup: wakeline
        lagThreshold: "20000"
        offsetResetPolicy: earliest
