# Alice, the channel, Bob, Willie and the gateway. docs/deployment.md has the mounts and the GPU overlay.
name: covertlink

x-build: &build
  context: .
  dockerfile: docker/Dockerfile
  args:
    TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}

x-confined: &confined
  image: ${COMPOSE_PROJECT_NAME:-covertlink}
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  restart: unless-stopped
  stop_grace_period: 15s
  secrets: [tls-authority, tls-certificate, tls-key]
  networks: [link]

# A variable with no value here takes the one in your shell, or in .env.
x-environment: &environment
  COVERTLINK_HOST: 0.0.0.0
  COVERTLINK_CHANNEL_ADDRESS: channel:50052
  COVERTLINK_LOG_LEVEL:
  COVERTLINK_TLS_AUTHORITY: ${COVERTLINK_TLS_AUTHORITY:+/run/secrets/tls-authority}
  COVERTLINK_TLS_CERTIFICATE: ${COVERTLINK_TLS_CERTIFICATE:+/run/secrets/tls-certificate}
  COVERTLINK_TLS_KEY: ${COVERTLINK_TLS_KEY:+/run/secrets/tls-key}

x-models: &models
  <<: *environment
  COVERTLINK_WEIGHTS_DIR: /weights
  COVERTLINK_DEVICE:
  COVERTLINK_THREADS:

x-health: &health
  interval: 15s
  timeout: 15s
  start_period: 120s

x-weights: &weights ${COVERTLINK_WEIGHTS:-weights}:/weights:ro

services:
  # Builds the one image, and gives Willie the public part of your weights.
  prepare:
    <<: *confined
    build: {<<: *build, target: service}
    command: [covertlink, public-weights, /weights, /public-weights]
    network_mode: none
    volumes: [*weights, "public-weights:/public-weights"]

  channel:
    <<: *service
    command: [covertlink, serve, channel]
    environment:
      <<: *environment
      COVERTLINK_PORT: "50052"
    networks: [link, air]
    depends_on: &prepared
      prepare: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, channel]

  alice:
    <<: *service
    command: [covertlink, serve, alice]
    environment:
      <<: *models
      COVERTLINK_PORT: "50051"
      COVERTLINK_KEY_FILE: /keys/link.key
    volumes: [*weights, "${COVERTLINK_KEYS:-keys}:/keys"]
    depends_on: *prepared
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, alice]

  bob:
    <<: *service
    command: [covertlink, serve, bob]
    environment:
      <<: *models
      COVERTLINK_PORT: "50053"
      COVERTLINK_KEY_FILE: /keys/link.key
    volumes: [*weights, "${COVERTLINK_KEYS:-keys}:/keys:ro"]
    # Alice makes the key on her first start.
    depends_on:
      alice: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, bob]

  willie:
    <<: *service
    command: [covertlink, serve, willie]
    # This group may not read the covert weights in the image.
    user: "10001:10002"
    environment:
      <<: *models
      COVERTLINK_PORT: "50054"
      COVERTLINK_DATA_DIR: /data
    volumes: ["public-weights:/weights:ro", "detectors:/data"]
    networks: [air]
    depends_on: *prepared
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, willie]

  gateway:
    <<: *service
    command: [covertlink, serve, gateway]
    environment:
      <<: *environment
      COVERTLINK_PORT: "8000"
      # Without a token it answers this machine alone. If `ports` below names any address other
      # than 127.0.0.1, you must set one.
      COVERTLINK_PUBLISHED_ON_LOOPBACK: "true"
      COVERTLINK_DATA_DIR: /data
      COVERTLINK_ALICE_ADDRESS: alice:50051
      COVERTLINK_BOB_ADDRESS: bob:50053
      COVERTLINK_WILLIE_ADDRESS: willie:50054
      COVERTLINK_TOKEN:
      COVERTLINK_ALLOWED_HOSTS:
      COVERTLINK_MAX_UPLOAD_BYTES:
      COVERTLINK_MAX_QUEUED:
      COVERTLINK_MAX_SESSIONS:
      COVERTLINK_ABANDON_S:
      COVERTLINK_PACE_QUEUE:
    volumes: ["${COVERTLINK_DATA:-data}:/data"]
    networks: [link, air, outside]
    ports: ["127.0.0.1:${COVERTLINK_PORT:-8000}:8000"]
    depends_on:
      alice: {condition: service_healthy}
      bob: {condition: service_healthy}
      channel: {condition: service_healthy}
      willie: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, gateway]

  # docker compose run --rm --user "$(id -u)" train grid --data /clips --out /runs
  train:
    <<: *confined
    profiles: [train]
    image: ${COMPOSE_PROJECT_NAME:-covertlink}-train
    build: {<<: *build, target: trainer}
    entrypoint: [covertlink, train]
    command: [--help]
    environment:
      # So that any user id can run it, and the backbones are downloaded once.
      HOME: /runs/.home
      USER: trainer
      COVERTLINK_DEVICE:
      COVERTLINK_THREADS:
    volumes:
      - {type: bind, source: "${COVERTLINK_CLIPS:-./clips}", target: /clips, read_only: true}
      - {type: bind, source: "${COVERTLINK_RUNS:-./runs}", target: /runs}
    shm_size: 2gb
    networks: [downloads]

networks:
  link: {internal: true}
  # Willie's only one. The gateway is here to call him, and answers no request from it.
  air: {internal: true}
  outside:
  downloads:

secrets:
  tls-authority: {file: "${COVERTLINK_TLS_AUTHORITY:-docker/no-tls}"}
  tls-certificate: {file: "${COVERTLINK_TLS_CERTIFICATE:-docker/no-tls}"}
  tls-key: {file: "${COVERTLINK_TLS_KEY:-docker/no-tls}"}

volumes:
  data:
  detectors:
  keys:
  public-weights:
  weights:
