# Keeps the store on PostgreSQL. docs/install.md says how to turn it on.
services:
  wakeful:
    environment:
      WAKEFUL_STORE: postgresql://wakeful@postgres/wakeful
      PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in a file named .env}
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: wakeful
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wakeful]
      interval: 5s
    volumes:
      - postgres:/var/lib/postgresql/data

volumes:
  postgres:
