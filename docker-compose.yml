# TAGLOOP_TOKEN=<a secret> docker compose up --build --scale worker=2
name: tagloop

x-role: &role
  build: .
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

x-servers: &servers
  TAGLOOP_KAFKA: kafka:19092
  TAGLOOP_REDIS: redis://redis:6379/0
  TAGLOOP_AUTO_THRESHOLD: ${TAGLOOP_AUTO_THRESHOLD:-}

x-check-timing: &check-timing
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-monitored-role: &monitored-role
  <<: *role
  environment: &monitoring
    <<: *servers
    TAGLOOP_METRICS_HOST: 0.0.0.0
    TAGLOOP_METRICS_PORT: "9100"
  healthcheck:
    <<: *check-timing
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/healthz')"]

services:
  worker:
    <<: *monitored-role
    command: [worker]

  trainer:
    <<: *monitored-role
    command: [trainer]

  console:
    <<: *role
    command: [console]
    environment:
      <<: *servers
      TAGLOOP_HOST: 0.0.0.0
      TAGLOOP_PORT: "8000"
      # The console does not start on this address without one.
      TAGLOOP_TOKEN: ${TAGLOOP_TOKEN:-}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *check-timing
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  # A connector starts only with its profile. Its page in docs/ has an example.
  github:
    <<: *monitored-role
    profiles: [github]
    command: connect github ${CONNECT_GITHUB:-}
    environment:
      <<: *monitoring
      GITHUB_TOKEN: ${GITHUB_TOKEN:-}

  gitea:
    <<: *monitored-role
    profiles: [gitea]
    command: connect gitea ${CONNECT_GITEA:-}
    environment:
      <<: *monitoring
      GITEA_TOKEN: ${GITEA_TOKEN:-}

  discourse:
    <<: *monitored-role
    profiles: [discourse]
    command: connect discourse ${CONNECT_DISCOURSE:-}
    environment:
      <<: *monitoring
      DISCOURSE_API_KEY: ${DISCOURSE_API_KEY:-}
      DISCOURSE_API_USERNAME: ${DISCOURSE_API_USERNAME:-}

  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: CONTROLLER://127.0.0.1:9093,INSIDE://:19092,HOST://:9092
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      <<: *check-timing
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      <<: *check-timing
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

volumes:
  kafka:
  redis:
