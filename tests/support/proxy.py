"""Proxies on loopback, in front of a test's own server: a faulty one, and nginx."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.conftest import need
from tests.support.postgres import free_port
from tests.support.servers import wait_for


@contextmanager
def proxy(server, *, cuts_off=None, redirects=False):
    """Gives its address. It hangs up on any body that holds `cuts_off`, or else redirects every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if redirects:
                self.answer(307, {"Location": server.url + self.path}, b"")
            elif cuts_off not in body:
                sent = {"Authorization": "none", **self.headers}
                reply = server.http.request(self.command, self.path, content=body, headers=sent)
                self.answer(reply.status_code, reply.headers, reply.content)

        do_OPTIONS = do_POST

        def answer(self, status, headers, content):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@contextmanager
def nginx(folder, location, *, tls=False):
    """Gives the port at which it serves this `location` block."""
    program, port = shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), free_port()
    need(program and shutil.which("openssl"), "nginx and openssl are not installed")
    listen = f"listen 127.0.0.1:{port}"
    if tls:
        certify = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
        )
        subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
        listen += " ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem"
    folders = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} "
        f"http {{ access_log off; {folders} server {{ {listen}; {location} }} }}"
    )
    with subprocess.Popen([program, "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]) as running:
        try:
            wait_for((folder / "nginx.pid").exists)
            yield port
        finally:
            running.terminate()
