apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, worker.yaml, scaling.yaml]
images:
  - {name: wakeline, newName: registry.example.com/wakeline, newTag: 0.1.0}
# A change here renames the ConfigMap, and so restarts the pods.
configMapGenerator:
  - name: wakeline
    literals:
      - WAKELINE_KAFKA_BOOTSTRAP=kafka.kafka.svc:9092
      - WAKELINE_KAFKA_TOPICS=openlineage.events
      - WAKELINE_KAFKA_GROUP=wakeline
      - WAKELINE_CHANGES_TOPIC=wakeline.changes
