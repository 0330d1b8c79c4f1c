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


def why_not_local(request: Request) -> str | None:
    """Why a request with no key can't be taken for the owner's, or None if it can."""
    if not is_loopback(_split(f"//{request.headers.get('host', '')}")[0]):
        return "its Host is not local"
    if any(name in _PROXY_HEADERS or name.startswith("x-forwarded-") for name in request.headers):
        return "it came through a proxy"
    if is_cross_site(request):
        return "it comes from another site's page"
    return None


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
