from urllib.parse import urlsplit

from tests.support.servers import STARTED

ALL_DRAWN = "() => !document.querySelector('.plot:not([data-drawn])')"
_SHORTER_TIMERS = """{
  const set = setTimeout;
  window.setTimeout = (ring, ms, ...rest) => set(ring, ms >= 2000 ? ms / 10 : ms, ...rest);
}"""


def sign_in(context, server):
    with server.client() as client:
        cookies = client.get("/sign-in", params={"key": server.key}).cookies
    context.add_cookies(
        [{"name": name, "value": value, "url": server.url} for name, value in cookies.items()]
    )


class Tab:
    """A page that records what must never happen: errors, dialogs and requests to other hosts.

    It signs in to a server that made its own key, as its owner would, unless `signs_in` is set to false.
    """

    def __init__(self, browser):
        self.context = browser.new_context(viewport={"width": 1400, "height": 900}, ignore_https_errors=True)
        self.page = self.context.new_page()
        self.faults = []
        self.signs_in = True
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.faults.append("a dialog opened"), dialog.dismiss()))
        self.page.on("request", self._check_host)

    def _check_host(self, request):
        url = urlsplit(request.url)
        if url.scheme not in ("data", "blob", "file") and url.hostname not in ("127.0.0.1", "localhost"):
            self.faults.append(f"outside request: {request.url}")

    def open(self, url):
        server = STARTED.get(urlsplit(url).port)
        if self.signs_in and server and not server.token:
            sign_in(self.context, server)
        assert self.page.goto(url).status == 200, url
        return self.drawn()

    def drawn(self):
        self.page.wait_for_function(ALL_DRAWN, polling=20)
        return self.page

    def skip_waiting(self):
        """From the next page on, timers that are set for seconds ring after a tenth of that. Live pages poll by one."""
        self.context.add_init_script(_SHORTER_TIMERS)

    def expect_failed_requests(self):
        self.faults[:] = [fault for fault in self.faults if "Failed to load resource" not in fault]
