"""A faulty proxy on loopback, in front of a test's own server."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
