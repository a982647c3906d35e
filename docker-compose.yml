# ODP_ADMIN_PASSWORD=... docker compose up --build
services:
  odp:
    build: .
    environment:
      DATABASE_URL: postgresql://odp@/odp?host=/var/run/postgresql
      ODP_ADMIN_PASSWORD: ${ODP_ADMIN_PASSWORD:?Set ODP_ADMIN_PASSWORD to a password for the user admin}
      ODP_DEMO: "true"
    ports:
      - ${ODP_PUBLISH:-127.0.0.1:8000}:8000
    volumes:
      - socket:/var/run/postgresql
      - data:/data
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 30s

  postgres:
    image: postgres:17-bookworm
    # Only the shared socket leads to it, so it needs no password.
    network_mode: none
    environment:
      POSTGRES_USER: odp
      POSTGRES_HOST_AUTH_METHOD: trust
    command: postgres -c shared_buffers=256MB -c max_wal_size=2GB -c jit=off -c wal_level=logical
    shm_size: 256mb
    volumes:
      - socket:/var/run/postgresql
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that runs during the first start's setup listens on the socket alone.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=odp"]
      interval: 2s
      timeout: 5s
      retries: 60
    restart: unless-stopped

volumes:
  data:
  postgres:
  socket:
