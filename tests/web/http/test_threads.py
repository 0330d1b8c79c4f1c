import gzip
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import uvicorn

from firststrike.config import Config
from firststrike.store.migrate import open_database
from firststrike.web.app import create_app
from firststrike.web.http.limits import PAGE_THREADS
from tests.support.logs import said
from tests.support.servers import wait_for


def test_ingest_and_health_answer_while_every_page_thread_is_stuck(install):
    app = create_app(Config(), open_database(install.database_url), "key")
    stuck, release = [], threading.Event()

    @app.get("/slow-page")
    def slow_page() -> None:
        stuck.append(1)
        release.wait()

    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(51) as pool:
        pool.submit(server.run, [listener])
        http = httpx.Client(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60, trust_env=False
        )
        try:
            key = http.post("/api/v1/studies", json={"slug": "s"}).json()["ingest_key"]
            for _ in range(50):
                pool.submit(http.get, "/slow-page", headers={"Authorization": "Bearer key"})
            wait_for(lambda: len(stuck) == PAGE_THREADS)
            batch = gzip.compress(json.dumps([said()] * 2000).encode())
            assert (
                http.post("/api/v1/studies/s/events", content=batch, params={"key": key}).json()["stored"]
                == 2000
            )
            assert http.get("/healthz").status_code == 200
            assert http.get("/static/client/firststrike.mjs").status_code == 200
            assert http.post("/api/v1/studies/s/events?key=fsi_wrong", json=said()).status_code == 401
        finally:
            release.set()
            server.should_exit = True
