"""Starts a server on loopback and loads it, with a client light enough not to be what is measured."""

import asyncio
import http.client
import json
import os
import re
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

# With a token, a server writes no key file in the checkout.
_TOKEN = secrets.token_hex(24)
AS_OWNER = {"Authorization": f"Bearer {_TOKEN}"}


class Server:
    def __init__(self, command: Sequence[str], database_url: str = "") -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FIRSTSTRIKE_")}
        started = time.perf_counter()
        self.process = subprocess.Popen(
            [*command, "--port", str(self.port)],
            env=inherited | {"FIRSTSTRIKE_DATABASE_URL": database_url, "FIRSTSTRIKE_ADMIN_TOKEN": _TOKEN},
            stderr=subprocess.DEVNULL,
        )
        while True:
            try:
                self.seconds("/healthz")
                break
            except OSError:
                if self.process.poll() is not None:
                    raise
                time.sleep(0.01)
        self.start_seconds = time.perf_counter() - started

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def open(self, path: str, body: Any = None, *, method: str = "GET") -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        if body is None:
            connection.request(method, path, headers=AS_OWNER)
        else:
            connection.request("POST", path, json.dumps(body), AS_OWNER)
        response = connection.getresponse()
        if response.status >= 300:
            raise RuntimeError(f"{path}: {response.status} {response.read(500)!r}")
        return response

    def seconds(self, path: str) -> float:
        started = time.perf_counter()
        with self.open(path) as response:
            while response.read(1 << 20):
                pass
        return time.perf_counter() - started

    def wait_until_idle(self) -> None:
        """After a flood of events it makes them quick to load, which must not slow what is measured next."""

        def ticks() -> list[str]:
            return Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]

        before = 0
        while (now := sum(map(int, ticks()))) > before + 2:
            before = now
            time.sleep(0.7)

    def mebibytes(self, field: str) -> float:
        """VmRSS is the memory in use, and VmHWM its peak. Linux only."""
        found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(found[1]) / 1024 if found else float("nan")

    def post_all(
        self, study: str, key: str, bodies: Iterator[str], connections: int, gap: float = 0
    ) -> list[float]:
        """Each request's seconds. `gap` is the least time between one connection's requests."""
        head = f"POST /api/v1/studies/{study}/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        times: list[float] = []

        async def send() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            for body in bodies:
                started = time.perf_counter()
                writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
                headers = await reader.readuntil(b"\r\n\r\n")
                reply = await reader.readexactly(int(headers.split(b"content-length: ")[1].split(b"\r")[0]))
                if b" 200 " not in headers[:16] or b'"rejected":[{' in reply:
                    raise RuntimeError(reply[:500])
                times.append(time.perf_counter() - started)
                if gap:
                    await asyncio.sleep(gap - times[-1])
            writer.close()

        async def send_all() -> None:
            await asyncio.gather(*(send() for _ in range(connections)))

        asyncio.run(send_all())
        return times
