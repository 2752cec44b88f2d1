"""Who may call: keys, and the checks that keep other web pages out."""

import base64
import binascii
import hmac
import ipaddress
import re

from bandwright.core.errors import InputError
from bandwright.service.refusals import Refusal
from bandwright.service.routes import HTML, Access, Headers, Route

API_KEY, ADMIN_KEY = "BANDWRIGHT_API_KEY", "BANDWRIGHT_ADMIN_KEY"
_PORT = re.compile(r":\d*$")


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return name.lower() == "localhost"


class Guard:
    """With no key, only this machine's own programs get in, and they may do anything."""

    def __init__(self, address: str, key: str | None, admin_key: str | None) -> None:
        key, admin_key = (key or "").strip(), (admin_key or "").strip()
        if not key and not is_loopback(address):
            raise InputError(f"Other machines can reach {address}, so set {API_KEY} to a secret.")
        if key and key == admin_key:
            raise InputError(f"{ADMIN_KEY} must differ from {API_KEY}.")
        for name, secret in ((API_KEY, key), (ADMIN_KEY, admin_key)):
            if not (secret.isascii() and secret.isprintable()):
                raise InputError(f"{name} must be printable ASCII, since it travels in a header.")
        self._key, self._admin_key, self._good_host = key.encode(), admin_key.encode(), b"localhost"

    def check(self, route: Route, headers: Headers) -> None:
        host = headers.get(b"host", self._good_host)
        if not self._key and host != self._good_host:
            if not is_loopback(_PORT.sub("", host.decode("latin-1"))):  # a page's name, rebound
                problem = f"With no {API_KEY}, the service answers only to localhost."
                raise Refusal(403, "ForeignHost", problem)
            self._good_host = host
        if b"origin" in headers or b"sec-fetch-site" in headers:
            _check_origin(route, headers, host)
        if route.access is Access.ADMIN or (self._key and route.access is Access.KEY):
            self._check_key(route, headers)

    def _check_key(self, route: Route, headers: Headers) -> None:
        given = _given_key(headers, basic=route.method == "GET")
        if not (self._key or self._admin_key) or _matches(given, self._admin_key):
            return
        if not _matches(given, self._key):
            raise Refusal(
                401,
                "Unauthorized",
                f"This call needs {route.access.value}, in the header Authorization: Bearer KEY "
                "or in Ocp-Apim-Subscription-Key.",
            )
        if route.access is Access.ADMIN:
            problem = f"This call needs the key that the service was given in {ADMIN_KEY}."
            raise Refusal(403, "Forbidden", problem)


def _check_origin(route: Route, headers: Headers, host: bytes) -> None:
    """Another site may link to a page, and do nothing else."""
    origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site", b"none")
    linked = route.media == HTML and headers.get(b"sec-fetch-dest") == b"document"
    if origin not in (None, b"http://" + host, b"https://" + host) or not (
        linked or site in (b"none", b"same-origin")
    ):
        raise Refusal(403, "ForeignOrigin", "A web page on another origin may not call.")


def _given_key(headers: Headers, *, basic: bool) -> bytes:
    """A browser sends a Basic password unasked, so that counts only for reading."""
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic" and basic:
        try:
            return base64.b64decode(token).partition(b":")[2]
        except binascii.Error:
            return b""
    bearer = token.strip() if scheme.lower() == b"bearer" else b""
    return headers.get(b"ocp-apim-subscription-key", bearer)


def _matches(given: bytes, key: bytes) -> bool:
    return bool(key) and hmac.compare_digest(given, key)
