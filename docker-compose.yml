# cp .env.example .env, set its two passwords, then: docker compose up --build --detach
#
# LISTEN_HOST and the servers' ports are variables only so that these same commands can run
# outside containers, on loopback.

x-whyhire: &whyhire
  build:
    context: .
    target: service
  env_file: [.env]
  environment:
    WHYHIRE_DATABASE_URL: postgresql://whyhire:${POSTGRES_PASSWORD:?Set it in .env}@postgres:${POSTGRES_PORT:-5432}/whyhire
    WHYHIRE_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:${REDIS_PORT:-6379}/0
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-role: &role
  <<: *whyhire
  restart: unless-stopped
  stop_grace_period: 2m
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-probe: &probe
  interval: 30s
  timeout: 10s
  retries: 3
  start_period: 3m # a new container compiles the numeric kernels

x-server-probe: &server-probe
  interval: 3s
  timeout: 3s
  retries: 40

services:
  api:
    <<: *role
    command: [whyhire, api, --host, "${LISTEN_HOST:-0.0.0.0}", --port, "${API_PORT:-8000}"]
    ports: ["${PUBLISH_HOST:-127.0.0.1}:${API_PORT:-8000}:${API_PORT:-8000}"]
    healthcheck:
      <<: *probe
      test:
        - CMD
        - python
        - -c
        - import urllib3; assert urllib3.request("GET", "http://127.0.0.1:${API_PORT:-8000}/readyz").status == 200

  worker-single:
    <<: *role
    command: [whyhire, worker, --queue, single, --processes, "${SINGLE_PROCESSES:-2}"]
    healthcheck: { <<: *probe, test: [CMD, whyhire, health, --here, single] }

  worker-bulk:
    <<: *role
    command: [whyhire, worker, --queue, bulk, --processes, "${BULK_PROCESSES:-2}"]
    cpu_shares: 128 # one candidate's job goes first for the processor too
    healthcheck: { <<: *probe, test: [CMD, whyhire, health, --here, bulk] }

  worker-train:
    <<: *role
    command: [whyhire, worker, --queue, train]
    cpu_shares: 128
    stop_grace_period: 15m
    healthcheck: { <<: *probe, test: [CMD, whyhire, health, --here, train] }

  worker-gan:
    <<: *role
    build:
      context: .
      target: neural
    command: [whyhire, worker, --queue, gpu]
    stop_grace_period: 15m
    healthcheck: { <<: *probe, test: [CMD, whyhire, health, --here, gpu] }

  scheduler:
    <<: *role
    command: [whyhire, scheduler]
    healthcheck: { <<: *probe, test: [CMD, whyhire, health, --here, scheduler] }

  migrate:
    <<: *whyhire
    command: [whyhire, migrate]
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    user: postgres
    command: [postgres, -c, "listen_addresses=${LISTEN_HOST:-0.0.0.0}", -c, max_connections=200, -c, shared_buffers=256MB, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: whyhire
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      PGPORT: ${POSTGRES_PORT:-5432}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck: { <<: *server-probe, test: [CMD, pg_isready, --host, 127.0.0.1, --username, whyhire] }

  redis:
    image: redis:7
    user: redis
    command: [redis-server, --bind, "${LISTEN_HOST:-0.0.0.0}", --port, "${REDIS_PORT:-6379}", --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck: { <<: *server-probe, test: [CMD, redis-cli, -e, -p, "${REDIS_PORT:-6379}", ping] }

volumes:
  postgres:
  redis:
