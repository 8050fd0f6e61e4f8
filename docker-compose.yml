# Alice, the channel, Bob, Willie and the gateway. docs/deployment.md has the mounts and the GPU overlay.
name: covertlink

x-service: &service
  build:
    context: .
    dockerfile: docker/Dockerfile
    args:
      TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [link]

x-environment: &environment
  COVERTLINK_HOST: 0.0.0.0
  COVERTLINK_CHANNEL_ADDRESS: channel:50052

x-health: &health
  interval: 15s
  timeout: 15s
  start_period: 120s

x-weights: &weights ${COVERTLINK_WEIGHTS:-weights}:/weights:ro

services:
  channel:
    <<: *service
    command: [covertlink, serve, channel]
    environment:
      <<: *environment
      COVERTLINK_PORT: "50052"
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, channel]

  alice:
    <<: *service
    command: [covertlink, serve, alice]
    environment:
      <<: *environment
      COVERTLINK_PORT: "50051"
      COVERTLINK_KEY_FILE: /keys/link.key
      COVERTLINK_WEIGHTS_DIR: /weights
    volumes: [*weights, "keys:/keys"]
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, alice]

  bob:
    <<: *service
    command: [covertlink, serve, bob]
    environment:
      <<: *environment
      COVERTLINK_PORT: "50053"
      COVERTLINK_KEY_FILE: /keys/link.key
      COVERTLINK_WEIGHTS_DIR: /weights
    volumes: [*weights, "keys:/keys:ro"]
    # Alice makes the key on her first start.
    depends_on:
      alice: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, bob]

  willie:
    <<: *service
    command: [covertlink, serve, willie]
    environment:
      <<: *environment
      COVERTLINK_PORT: "50054"
      COVERTLINK_DATA_DIR: /data
      COVERTLINK_WEIGHTS_DIR: /weights
    volumes: [*weights, "detectors:/data"]
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, willie]

  gateway:
    <<: *service
    command: [covertlink, serve, gateway]
    environment:
      <<: *environment
      COVERTLINK_PORT: "8000"
      # True only while `ports` below names 127.0.0.1. Otherwise remove it, and set a token.
      COVERTLINK_PUBLISHED_ON_LOOPBACK: "true"
      COVERTLINK_TOKEN: "${COVERTLINK_TOKEN:-}"
      COVERTLINK_DATA_DIR: /data
      COVERTLINK_ALICE_ADDRESS: alice:50051
      COVERTLINK_BOB_ADDRESS: bob:50053
      COVERTLINK_WILLIE_ADDRESS: willie:50054
    volumes: ["${COVERTLINK_DATA:-data}:/data"]
    networks: [link, outside]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      alice: {condition: service_healthy}
      bob: {condition: service_healthy}
      channel: {condition: service_healthy}
      willie: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, covertlink, check, gateway]

networks:
  link:
    internal: true
  outside:

volumes:
  data:
  detectors:
  keys:
  weights:
