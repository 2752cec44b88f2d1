"""The ASGI application: find the route, check the caller, read the body, and reply."""

import asyncio
import logging
import re
import time
import urllib.parse
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from bandwright.core.errors import BandwrightError, StoreError
from bandwright.service import pages, personalizer
from bandwright.service.core import Service
from bandwright.service.guard import Guard
from bandwright.service.messages import Failure, Fault
from bandwright.service.refusals import BODY_BYTES, BODY_SECONDS, MODEL_BYTES, Refusal
from bandwright.service.routes import JSON, Call, Headers, Raw, Route
from bandwright.store.address import DEFAULT_POLICY

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Reply = tuple[int, list[tuple[bytes, bytes]], bytes]

_JSON_TYPE = re.compile(rb"(application/([\w.-]+\+)?|text/)json\s*(;.*)?", re.IGNORECASE)
_encode = msgspec.json.Encoder().encode
log = logging.getLogger("bandwright.service")


class App:
    def __init__(self, service: Service, guard: Guard) -> None:
        self._service, self._guard = service, guard
        self._routes = pages.all_routes()
        self._plain = {
            (route.method, route.path.encode()): route
            for route in self._routes
            if not route.pattern.groups
        }

    async def __call__(
        self, scope: Message, receive: Receive, send: Callable[[Message], Awaitable[None]]
    ) -> None:
        began, name, policy, event_id = time.perf_counter(), "other", DEFAULT_POLICY, ""
        method, path, headers = scope["method"], scope["raw_path"], dict(scope["headers"])
        try:
            if (route := self._plain.get((method, path))) is None:
                route, policy, event_id = self._find(method, path.decode("latin-1"))
            name, call = route.path, Call(self._service, headers, policy, event_id)
            self._guard.check(route, headers)
            if route.body:
                result = await route.handler(call, await _body(route, headers, receive))
            else:
                result = await route.handler(call)
            status, fields = route.status, route.headers
            if type(result) is Raw:
                content, fields = result.content, [*fields, *result.headers]
            else:
                content = b"" if result is None else _encode(result)
        except Exception as error:
            status, fields, content = _failure(error, method)
        if status != 204:
            fields = [*fields, (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": status, "headers": fields})
        await send({"type": "http.response.body", "body": content})
        self._service.metrics.note(name, status, time.perf_counter() - began)

    def _find(self, method: str, path: str) -> tuple[Route, str, str]:
        """The route, and the policy and event that the path names."""
        path, policy = personalizer.canonical(path)
        allowed = []
        for route in self._routes:
            if found := route.pattern.fullmatch(path):
                if route.method == method.replace("HEAD", "GET"):
                    named = {k: urllib.parse.unquote(v) for k, v in found.groupdict().items()}
                    return route, named.get("policy", policy), named.get("event_id", "")
                allowed.append(route.method)
        if allowed:
            raise _WrongMethod(", ".join(allowed))
        raise Refusal(404, "NotFound", "There is no such path. /docs lists them all.")


class _WrongMethod(Refusal):
    def __init__(self, allowed: str) -> None:
        super().__init__(405, "MethodNotAllowed", f"This path takes {allowed}.")
        self.allowed = allowed


async def _body(route: Route, headers: Headers, receive: Receive) -> Any:
    most = MODEL_BYTES if route.body is bytes else BODY_BYTES
    if int(headers.get(b"content-length", 0)) > most:
        raise _too_large(most)
    message = await receive()
    content = message.get("body", b"")
    if message.get("more_body"):
        content = await _rest(bytearray(content), receive, most)
    if len(content) > most:
        raise _too_large(most)
    if route.body is bytes:
        return content
    kind = headers.get(b"content-type", b"")
    if content and kind != b"application/json" and not _JSON_TYPE.fullmatch(kind):
        raise Refusal(415, "UnsupportedMediaType", f"Send the header Content-Type: {JSON}.")
    assert route.decode
    try:
        return route.decode(content.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(400, "BadRequest", f"The body: {str(error)[:500]}.") from None
    except RecursionError:
        raise Refusal(400, "BadRequest", "The body is nested too deeply.") from None


async def _rest(content: bytearray, receive: Receive, most: int) -> bytes:
    while len(content) <= most:
        try:
            message = await asyncio.wait_for(receive(), BODY_SECONDS)
        except TimeoutError:
            raise Refusal(408, "Timeout", f"The body paused for {BODY_SECONDS:g} s.") from None
        if message["type"] != "http.request":
            raise Refusal(400, "BadRequest", "The body was cut short.")
        content += message["body"]
        if not message["more_body"]:
            break
    return bytes(content)


def _too_large(most: int) -> Refusal:
    return Refusal(413, "TooLarge", f"The body may have at most {most:,} bytes.")


def _failure(error: Exception, method: str) -> Reply:
    status, code, message = 400, "BadRequest", str(error)
    if isinstance(error, Refusal):
        status, code = error.status, error.code
    elif isinstance(error, StoreError | OSError | MemoryError):
        status, code, message = 503, "Unavailable", "The store or the machine cannot do this now."
        log.error("%r", error)
    elif not isinstance(error, BandwrightError):
        status, code, message = 500, "InternalError", "A fault in bandwright. Its log says where."
        log.error("A call failed.", exc_info=error)
    fields = [(b"content-type", JSON.encode()), (b"x-content-type-options", b"nosniff")]
    if status == 503:
        fields.append((b"retry-after", b"1"))
    elif status == 401:
        scheme = b"Basic" if method == "GET" else b"Bearer"
        fields.append((b"www-authenticate", scheme + b' realm="bandwright"'))
    elif isinstance(error, _WrongMethod):
        fields.append((b"allow", error.allowed.encode()))
    return status, fields, _encode(Failure(Fault(code, message)))
