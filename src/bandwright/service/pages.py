"""The routes for people and monitors: the dashboard, the docs, health and metrics."""

import asyncio
import functools
from typing import Any

import msgspec

from bandwright.report.page import render
from bandwright.service import api, dashboard, metrics, openapi, personalizer
from bandwright.service.journal import UNREACHABLE
from bandwright.service.messages import Health
from bandwright.service.refusals import unavailable
from bandwright.service.routes import HTML, Access, Call, Raw, Route, Routes

routes = Routes()


def all_routes() -> list[Route]:
    return [*api.routes, *personalizer.routes, *routes]


@routes.add("GET", "/healthz", access=Access.OPEN)
async def alive(call: Call) -> Health:
    """Whether the process answers."""
    return Health()


@routes.add("GET", "/readyz", access=Access.OPEN)
async def ready(call: Call) -> Health:
    """Whether it can store decisions."""
    if not call.service.journal.healthy:
        raise unavailable(UNREACHABLE)
    return Health()


@routes.add("GET", "/metrics", media=metrics.MEDIA)
async def scrape(call: Call) -> Raw:
    """Metrics for Prometheus."""
    return Raw(call.service.metrics.text())


@routes.add("GET", "/", media=HTML)
@routes.add("GET", "/dashboard", media=HTML)
async def show_dashboard(call: Call) -> Raw:
    """The dashboard. A browser asks for the key as a password, with any user name."""
    boards = [await dashboard.board(host) for host in list(call.service.hosts.values())]
    page = await asyncio.to_thread(_page, "dashboard.html", title="Decisions", boards=boards)
    return Raw(page, [(b"refresh", b"15")])


@routes.add("GET", "/openapi.json", access=Access.OPEN)
async def specification(call: Call) -> Raw:
    """This API in OpenAPI 3.1."""
    return Raw(msgspec.json.encode(_document()))


@routes.add("GET", "/docs", access=Access.OPEN, media=HTML)
async def docs(call: Call) -> Raw:
    """This API as a page."""
    return Raw(_docs())


@functools.cache
def _document() -> dict[str, Any]:
    return openapi.document([route for route in all_routes() if route.path != "/"])


@functools.cache
def _docs() -> bytes:
    return _page("docs.html", title="API", api=_document(), in_words=openapi.in_words)


def _page(template: str, **values: Any) -> bytes:
    return render(template, "bandwright.service", **values)
