# `make up` writes the secrets to .env and starts this. docs/operations.md has the profiles.
name: eigenpress

x-settings: &settings
  EIGENPRESS_BROKER_URL: redis://:${REDIS_PASSWORD:?run make up, which writes .env}@redis:6379/0
  EIGENPRESS_STORE_URL: ${EIGENPRESS_STORE_URL:-/data/store}
  # These come from .env, if it sets them.
  EIGENPRESS_RETENTION_DAYS:
  EIGENPRESS_LEASE_SECONDS:
  EIGENPRESS_HANG_SECONDS:
  EIGENPRESS_MAX_BODY_BYTES:
  EIGENPRESS_MAX_FILES:
  EIGENPRESS_MAX_BACKLOG_IMAGES:
  EIGENPRESS_MAX_BACKLOG_JOBS:
  EIGENPRESS_MAX_SAMPLES:
  EIGENPRESS_MAX_FILE_BYTES:
  EIGENPRESS_MAX_ZIP_ENTRIES:
  EIGENPRESS_MAX_ZIP_BYTES:

x-container: &container
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-eigenpress: &eigenpress
  <<: *container
  build: .
  environment: *settings
  volumes: ["jobs:/data", "compiled:/cache"]
  depends_on:
    redis: {condition: service_healthy}
    s3: {condition: service_healthy, required: false}

x-worker: &worker
  <<: *eigenpress
  healthcheck:
    test: [CMD, eigenpress, doctor, --alive]
    interval: 30s
    start_period: 30s

services:
  api:
    <<: *eigenpress
    command: [serve, --host, 0.0.0.0, --workers, "0"]
    environment:
      <<: *settings
      EIGENPRESS_API_KEYS: ${EIGENPRESS_API_KEYS:?run make up, which writes .env}
    ports: ["${API_ADDRESS:-127.0.0.1}:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *worker
    command: [worker, --device, cpu]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args: {EXTRAS: "heic,${CUDA_EXTRA:-cuda12}"}
    command: [worker, --device, gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  # It holds only hints, so it saves nothing.
  redis:
    <<: *container
    image: redis:8-alpine
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD:?}"}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  # A profile cannot add a port to another service, so this one passes Redis on.
  redis-gateway:
    <<: *container
    profiles: [cluster]
    image: alpine/socat:1.8.0.3
    user: nobody
    command: ["TCP-LISTEN:6379,fork,reuseaddr,nodelay", "TCP:redis:6379,nodelay"]
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:6379:6379"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "6379"]
      interval: 10s

  s3:
    <<: *container
    profiles: [cluster]
    image: chrislusf/seaweedfs:4.18
    user: "1000:1000"
    entrypoint: [sh, -ec]
    # Without the check, the API would keep to its folder while other machines looked here.
    command:
      - >-
        : "$${CLUSTER_ADDRESS:?first run: python3 deploy/make_secrets.py .env --cluster ADDRESS}";
        exec weed server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
        -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment:
      CLUSTER_ADDRESS:
      AWS_ACCESS_KEY_ID: eigenpress
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run make up, which writes .env}
    ports: ["${CLUSTER_ADDRESS:-127.0.0.1}:8333:8333"]
    volumes: ["objects:/data"]
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 30s

volumes:
  jobs:
  compiled:
  objects:
