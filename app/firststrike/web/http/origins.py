"""Where a request comes from, and at which address it reached us."""

import ipaddress
from urllib.parse import urlsplit

from fastapi import Request

_PROXY_HEADERS = ("forwarded", "via", "x-real-ip", "cf-connecting-ip", "true-client-ip")


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _split(url: str) -> tuple[str, str]:
    """The host, and the host with its port."""
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.netloc.lower()
    except ValueError:
        return "", ""


def is_cross_site(request: Request) -> bool:
    """Whether another site's page made the request. Programs other than browsers send none of these."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    source = headers.get("origin") or headers.get("referer")
    our_hosts = (headers.get("host", "").lower(), headers.get("x-forwarded-host", "").lower() or None)
    return source is not None and _split(source)[1] not in our_hosts


def is_local(request: Request) -> bool:
    """Whether it seems to be from a user of this machine. A proxy that adds no headers seems so too."""
    headers = request.headers
    if any(name in _PROXY_HEADERS or name.startswith("x-forwarded-") for name in headers):
        return False
    # Another site may link to a page, since it can't read what the link opens.
    is_a_link = request.method == "GET" and headers.get("sec-fetch-mode") == "navigate"
    host, _ = _split(f"//{headers.get('host', '')}")
    return is_loopback(host) and (is_a_link or not is_cross_site(request))


def address(request: Request, behind_proxy: bool) -> str:
    """The last entry of X-Forwarded-For is our own proxy's; the client may have made up the rest."""
    if behind_proxy and (forwarded := request.headers.getlist("x-forwarded-for")):
        return forwarded[-1].rpartition(",")[2].strip()
    return request.client.host if request.client else ""


def root(request: Request) -> str:
    """The path prefix under which the server is reached; usually empty."""
    return str(request.scope.get("root_path", ""))


def scheme(request: Request) -> str:
    """As the browser sees it, which behind a proxy is not as we do."""
    return "https" if request.headers.get("x-forwarded-proto", "").startswith("https") else request.url.scheme


def as_reached(request: Request) -> str:
    """The server's address as the reader reached it, with any prefix."""
    host = request.headers.get("x-forwarded-host") or request.headers.get("host", "localhost")
    return f"{scheme(request)}://{host}{root(request)}"
