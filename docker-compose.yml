# Put FIRSTSTRIKE_ADMIN_TOKEN and POSTGRES_PASSWORD in a file named .env; docs/deployment.md says how.
services:
  app:
    build: .
    restart: unless-stopped
    depends_on:
      database:
        condition: service_healthy
    environment:
      FIRSTSTRIKE_ADMIN_TOKEN: ${FIRSTSTRIKE_ADMIN_TOKEN:?set FIRSTSTRIKE_ADMIN_TOKEN in .env}
      FIRSTSTRIKE_DATABASE_URL: postgresql://firststrike@database/firststrike
      # Apart from the URL, so that the password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
      FIRSTSTRIKE_ROOT_PATH: ${FIRSTSTRIKE_ROOT_PATH:-}
      FIRSTSTRIKE_BEHIND_PROXY: ${FIRSTSTRIKE_BEHIND_PROXY:-false}
    ports:
      - 127.0.0.1:8000:8000
    stop_grace_period: 20s

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: firststrike
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, firststrike]
      interval: 5s
      retries: 12

volumes:
  data:
