# The whole stack on one machine. MongoDB and Kafka have no password, so only loopback ports are published.
name: wakeline

x-wakeline: &wakeline
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 60s
  mem_limit: 1536m

# A setting without a value is taken from your shell, and is left unset if it is not there.
x-settings: &settings
  WAKELINE_MONGO_URL: mongodb://mongodb:27017/?replicaSet=rs0
  WAKELINE_WEBHOOK_ALLOW:
  WAKELINE_ENCRYPTION_KEY:
  WAKELINE_STRICT:
  WAKELINE_ANNOUNCE_MAX_AGE_HOURS:
  WAKELINE_RETENTION_DAYS:
  WAKELINE_LOG_LEVEL:

services:
  api:
    <<: *wakeline
    command: [api]
    environment:
      <<: *settings
      WAKELINE_JWT_SECRET: ${WAKELINE_JWT_SECRET:?set it to the output of openssl rand -hex 32}
      WAKELINE_JWT_PREVIOUS_SECRET:
      WAKELINE_JWKS_URL:
      WAKELINE_JWT_ISSUER:
      WAKELINE_JWT_AUDIENCE:
      WAKELINE_JWT_SCOPE_CLAIM:
      WAKELINE_JWT_SCOPE_MAP:
      WAKELINE_JWT_NAMESPACES_CLAIM:
      WAKELINE_JWT_NAMESPACES_MAP:
      WAKELINE_AWS_KEYS:
      WAKELINE_AWS_WRITE_KEYS:
      WAKELINE_AWS_KEY_NAMESPACES:
      WAKELINE_DATAZONE_DOMAIN:
      WAKELINE_REQUEST_TIMEOUT_SECONDS:
      WAKELINE_IDLE_TIMEOUT_SECONDS:
      WAKELINE_ACCESS_LOG:
      # For WAKELINE_JWKS_URL. Not HTTP_PROXY, which the health check would follow.
      HTTPS_PROXY:
      NO_PROXY:
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      mongodb: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *wakeline
    command: [worker]
    environment:
      <<: *settings
      WAKELINE_KAFKA_BOOTSTRAP: kafka:19092
      WAKELINE_KAFKA_TOPIC_NAMESPACES:
    depends_on:
      mongodb: {condition: service_healthy}
      topics: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9090/readyz')"]
      interval: 10s
      start_period: 30s

  mongodb:
    image: mongo:8.0
    command: [--replSet, rs0, --bind_ip_all, --wiredTigerCacheSizeGB, "1"]
    environment:
      # The image sets 0, with which MongoDB 8 crashes on Linux 6.19 to 7.0.13 (SERVER-121912).
      GLIBC_TUNABLES: glibc.pthread.rseq=1
    restart: unless-stopped
    volumes: ["mongodb:/data/db"]
    healthcheck:
      # The first check also makes the replica set.
      test:
        - CMD
        - mongosh
        - --quiet
        - --eval
        - >-
          if (!db.hello().setName) rs.initiate({_id: 'rs0', members: [{_id: 0, host: 'mongodb:27017'}]});
          quit(db.hello().isWritablePrimary ? 0 : 1)
      interval: 10s
      start_period: 60s

  kafka:
    image: &kafka apache/kafka:4.1.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_MESSAGE_MAX_BYTES: 42991616
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      start_period: 60s

  topics:
    image: *kafka
    depends_on:
      kafka: {condition: service_healthy}
    entrypoint: [sh, -ec]
    command:
      - |
        for topic in openlineage.events wakeline.changes; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 \
            --create --if-not-exists --partitions 6 --topic "$$topic"
        done

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:9091:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/wakeline.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/wakeline.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/wakeline.json:ro

volumes:
  mongodb:
  kafka:
  prometheus:
