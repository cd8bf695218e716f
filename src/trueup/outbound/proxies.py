"""HTTP clients that obey the proxy variables.

httpx reads `NO_PROXY` as URL patterns: it raises on an IPv6 range, and takes an IPv4 range for one address.
"""

import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.request import getproxies

import httpx

from trueup.outbound import check_proxies


def http_client(*, verify: ssl.SSLContext | None = None, **options: Any) -> httpx.Client:
    """`options` are those of `httpx.Client`. Raises `CannotRun` if a proxy's URL is malformed."""
    check_proxies()
    return httpx.Client(transport=_Routes(verify or httpx.create_ssl_context()), **options)


def is_exempt(url: httpx.URL, no_proxy: str) -> bool:
    return any(_covers(entry, url) for entry in no_proxy.lower().replace(",", " ").split())


def _covers(entry: str, url: httpx.URL) -> bool:
    """An entry that means nothing covers nothing: other programs read the same variable."""
    scheme, _, place = entry.rpartition("://")
    if scheme not in ("", "all", url.scheme):
        return False
    place = place.rstrip("/")
    with suppress(ValueError):
        if "]:" not in place:  # which is followed by a port
            return ip_address(url.host) in ip_network(place.replace("[", "").replace("]", ""), strict=False)
    host, port = url.host.rstrip("."), url.port or (443 if url.scheme == "https" else 80)
    name = place.removesuffix(f":{port}").strip("[]").removeprefix("*").rstrip(".")
    return place == "*" or host == name or host.endswith(name if name.startswith(".") else f".{name}")


class _Routes(httpx.BaseTransport):
    def __init__(self, context: ssl.SSLContext) -> None:
        self._context, self._proxies = context, getproxies()
        self._transports: dict[str, httpx.HTTPTransport] = {}  # by proxy; "" is the direct way

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxy = self._proxies.get(request.url.scheme) or self._proxies.get("all", "")
        if proxy and is_exempt(request.url, self._proxies.get("no", "")):
            proxy = ""
        transport = self._transports.get(proxy) or self._transports.setdefault(proxy, self._through(proxy))
        return transport.handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()

    def _through(self, proxy: str) -> httpx.HTTPTransport:
        url = f"http://{proxy}" if proxy and "://" not in proxy else proxy
        try:
            return httpx.HTTPTransport(verify=self._context, proxy=url or None)
        except (ImportError, ValueError, httpx.InvalidURL):
            raise httpx.ProxyError("the proxy must be http or https, or socks5 with `httpx[socks]`") from None
