# A team proxy on Postgres. docs/team.md shows how to write the .env file that it needs.
name: caveman

services:
  proxy:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      CAVEMAN_AUTH_TOKEN: ${CAVEMAN_AUTH_TOKEN:?make one with openssl rand -hex 32}
      CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY: ${CAVEMAN_MIDDLEWARE_ENCRYPTION_KEY:?make one with openssl rand -base64 32}
      # Only these two containers are on the database's network.
      CAVEMAN_MIDDLEWARE_DATABASE_URL: postgres://caveman:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/caveman?sslmode=disable
      CAVEMAN_CCR_MAX_BYTES: ${CAVEMAN_CCR_MAX_BYTES:-21474836480}
    # Provider keys and other settings, for the server only. They are not inherited from your shell.
    env_file:
      - path: .env
        required: false
    # Plain HTTP, so published on loopback only. Put a TLS terminator in front of it.
    ports:
      - 127.0.0.1:8787:8787
    networks: [default, database]
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test:
        [CMD, node, --eval, "fetch('http://127.0.0.1:8787/health/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 30s
      start_period: 10s
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # Longer than CAVEMAN_DRAIN_SECONDS.
    stop_grace_period: 620s

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: caveman
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, caveman]
      interval: 5s
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  postgres:
