from urllib.parse import urlsplit


class Tab:
    """A page that records what must never happen: errors, dialogs and requests to other hosts."""

    def __init__(self, browser):
        self.context = browser.new_context(viewport={"width": 1400, "height": 900}, ignore_https_errors=True)
        self.page = self.context.new_page()
        self.faults = []
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.faults.append("a dialog opened"), dialog.dismiss()))
        self.page.on("request", self._check_host)

    def _check_host(self, request):
        url = urlsplit(request.url)
        if url.scheme not in ("data", "blob", "file") and url.hostname not in ("127.0.0.1", "localhost"):
            self.faults.append(f"outside request: {request.url}")

    def open(self, url):
        assert self.page.goto(url).status == 200, url
        return self.drawn()

    def drawn(self):
        self.page.locator(".plot:not([data-drawn])").first.wait_for(state="detached")
        return self.page

    def expect_failed_requests(self):
        self.faults[:] = [fault for fault in self.faults if "Failed to load resource" not in fault]
