"""How long a person waits for the Overview's charts in Chromium, beside a page that only draws one with Plotly."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.figures import Figure
from benchmarks.servers import AS_OWNER, Server
from benchmarks.tree_scoring import COMMAND
from firststrike.web.assets import asset_path

_ROUNDS = 3
_TO_OPEN_A_BROWSER_S = 4
_ALL_DRAWN = "document.querySelector('.plot') && !document.querySelector('.plot:not([data-drawn])')"
_ONE_CHART = """<div class="plot"></div><script src="{script}"></script><script>
const plot = document.querySelector(".plot");
Plotly.newPlot(plot, [{{ y: [1, 2] }}]).then(() => plot.dataset.drawn = "");</script>"""


def _seconds(page: Page, url: str) -> float:
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(_ALL_DRAWN, polling=10)
    return time.perf_counter() - started


def measure(url: str, logs: Sequence[Path], folder: Path) -> Iterator[Figure]:
    """On the demo, and on each log. Cold is a new server and an empty cache; warm is the third visit."""
    for log in logs:
        environment = os.environ | {"FIRSTSTRIKE_DATABASE_URL": url}
        subprocess.run(
            [COMMAND, "import", log.parent.name, log], env=environment, capture_output=True, check=True
        )
    with Server((COMMAND, "demo"), url):
        pass
    bare = folder / "bare.html"
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])

        def visits(address: str) -> tuple[float, float]:
            with browser.new_context(viewport={"width": 1400, "height": 900}, bypass_csp=True) as context:
                context.set_extra_http_headers(AS_OWNER)
                page = context.new_page()
                cold, _, warm = (_seconds(page, address) for _ in range(3))
                return cold, warm

        for slug in ("demo", *(log.parent.name for log in logs)):
            rounds = []
            for _ in range(_ROUNDS):
                with Server((COMMAND, "serve"), url) as server:
                    time.sleep(_TO_OPEN_A_BROWSER_S)
                    origin = f"http://127.0.0.1:{server.port}"
                    bare.write_text(_ONE_CHART.format(script=origin + asset_path("plotly.js")))
                    rounds.append((*visits(f"{origin}/studies/{slug}"), *visits(bare.as_uri())))
            cold, warm, bare_cold, bare_warm = map(statistics.median, zip(*rounds, strict=True))
            yield Figure(f"Overview of {slug}, cold", cold, "s", bare_cold)
            yield Figure(f"Overview of {slug}, warm", warm, "s", bare_warm)
