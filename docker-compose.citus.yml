# ODP_ADMIN_PASSWORD=... docker compose -f docker-compose.citus.yml up --build
name: odp-citus

x-node: &node
  image: citusdata/citus:13.2.0
  # Only the service and the other nodes are on this network, so they need no password.
  networks: [cluster]
  environment:
    POSTGRES_USER: odp
    POSTGRES_HOST_AUTH_METHOD: trust
  command: postgres -c shared_buffers=256MB -c jit=off -c wal_level=logical -c citus.recover_2pc_interval=2s
  shm_size: 256mb
  healthcheck:
    # Over TCP, since the server that runs during the first start's setup listens on the socket alone.
    test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=odp"]
    interval: 2s
    timeout: 5s
    retries: 60
  restart: unless-stopped

services:
  odp:
    build: .
    networks: [default, cluster]
    environment:
      DATABASE_URL: postgresql://odp@coordinator/odp
      ODP_ADMIN_PASSWORD: ${ODP_ADMIN_PASSWORD:?Set ODP_ADMIN_PASSWORD to a password for the user admin}
      ODP_DEMO: "true"
    ports:
      - ${ODP_PUBLISH:-127.0.0.1:8000}:8000
    volumes:
      - data:/data
    depends_on:
      join:
        condition: service_completed_successfully
    init: true
    restart: unless-stopped
    stop_grace_period: 30s

  # Makes one cluster of the nodes. Running it again changes nothing.
  join:
    image: citusdata/citus:13.2.0
    networks: [cluster]
    command:
      - psql
      - postgresql://odp@coordinator/odp
      - --set=ON_ERROR_STOP=1
      - --command=SELECT citus_set_coordinator_host('coordinator', 5432)
      - --command=SELECT citus_add_node('worker1', 5432)
      - --command=SELECT citus_add_node('worker2', 5432)
    depends_on:
      coordinator: { condition: service_healthy }
      worker1: { condition: service_healthy }
      worker2: { condition: service_healthy }

  coordinator:
    <<: *node
    volumes: ["coordinator:/var/lib/postgresql/data"]

  worker1:
    <<: *node
    volumes: ["worker1:/var/lib/postgresql/data"]

  worker2:
    <<: *node
    volumes: ["worker2:/var/lib/postgresql/data"]

networks:
  cluster:
    internal: true

volumes:
  data:
  coordinator:
  worker1:
  worker2:
