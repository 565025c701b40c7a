# See docs/scaling.md. The three passwords come from deploy/.env, and go into URLs, so keep to letters and digits.
name: platform-assets

x-platform: &platform
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  environment:
    DAGSTER_DATABASE_URL: postgresql+psycopg2://platform:${POSTGRES_PASSWORD:?}@postgres:5432/dagster
    STATE_DATABASE_URL: postgresql://platform:${POSTGRES_PASSWORD:?}@postgres:5432/state
    DATABASE_URL: postgresql://platform:${POSTGRES_PASSWORD:?}@postgres:5432/warehouse
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: platform
    AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?}
    LAKE_PATH: s3://platform/lake
    DIRECTORY_PATH: s3://platform/inbox
    ARCHIVE_PATH: s3://platform/archive
    DUPLICATE_FILES_PATH: s3://platform/duplicates
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
    bucket: { condition: service_completed_successfully }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: platform
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?}", --appendonly, "yes"]
    volumes: ["redis:/data"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only its S3 port asks for a password, so the others stay inside the container.
    command:
      [server, -dir=/data, -volume.max=0, -master.volumeSizeLimitMB=1024, -ip=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0]
    environment:
      AWS_ACCESS_KEY_ID: platform
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?}
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60

  bucket:
    <<: *platform
    restart: "no"
    command: [python, /dagster/create_bucket.py]
    depends_on:
      s3: { condition: service_healthy }

  webserver:
    <<: *platform
    command: [dagster-webserver, --workspace, /dagster/workspace.yaml, --host, 0.0.0.0, --port, "3000"]
    # The UI asks for no password, so only this machine reaches it.
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/server_info')"]
      interval: 5s
      retries: 60

  daemon:
    <<: *platform
    command: [dagster-daemon, run, --workspace, /dagster/workspace.yaml]
    depends_on:
      webserver: { condition: service_healthy } # It has then created Dagster's tables.

  worker-1: &worker
    <<: *platform
    command: [celery, --app, platform_assets.defs.cluster.worker, worker, --concurrency, "2", --hostname, worker-1]
    stop_grace_period: 1m

  worker-2:
    <<: *worker
    command: [celery, --app, platform_assets.defs.cluster.worker, worker, --concurrency, "2", --hostname, worker-2]

volumes:
  postgres:
  redis:
  s3:
