FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /tmp/uv && /tmp/uv/bin/pip install --quiet uv
RUN UV_PROJECT_ENVIRONMENT=/opt/firststrike /tmp/uv/bin/uv sync --frozen --no-dev --no-editable --extra postgres --compile-bytecode

FROM python:3.13-slim
COPY --from=build /opt/firststrike /opt/firststrike
ENV PATH=/opt/firststrike/bin:$PATH
RUN useradd --uid 10001 --create-home firststrike
USER firststrike
WORKDIR /home/firststrike
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
  CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=8)"]
CMD ["firststrike", "serve", "--host", "0.0.0.0"]
