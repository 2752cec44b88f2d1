"""What a route is. One table of them drives dispatch, checking and the OpenAPI document."""

import enum
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_type_hints

import msgspec

from bandwright.service.core import Service

Headers = dict[bytes, bytes]
JSON, HTML, BINARY = "application/json", "text/html; charset=utf-8", "application/octet-stream"


class Access(enum.Enum):
    OPEN, KEY, ADMIN = "no key", "the API key", "the admin key"


class Call(NamedTuple):
    service: Service
    headers: Headers
    policy: str  # the one that the path names, or else the default one
    event_id: str  # if the path names one


class Raw(NamedTuple):
    """A reply that is not JSON of a known type."""

    content: bytes
    headers: Sequence[tuple[bytes, bytes]] = ()


Handler = Callable[..., Awaitable[Any]]


@dataclass
class Route:
    """A handler takes the Call and perhaps a `body`. Its annotations give both bodies' types."""

    method: str
    path: str
    handler: Handler
    access: Access = Access.KEY
    status: int = 200
    media: str = JSON

    def __post_init__(self) -> None:
        hints = get_type_hints(self.handler)
        self.body, self.reply = hints.get("body"), hints["return"]
        self.decode = msgspec.json.Decoder(self.body).decode if self.body else None
        self.pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", self.path))
        self.headers = [
            (b"content-type", self.media.encode()),
            (b"x-content-type-options", b"nosniff"),
        ][: 0 if self.status == 204 else 2]
        if self.method == "GET":
            self.headers += [
                (b"cache-control", b"no-store"),
                (b"content-security-policy", b"frame-ancestors 'none'"),
                (b"cross-origin-resource-policy", b"same-origin"),
            ]


class Routes(list[Route]):
    def add(self, method: str, path: str, **options: Any) -> Callable[[Handler], Handler]:
        def keep(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, **options))
            return handler

        return keep
