"""The OpenAPI document, made from the routes' own types."""

import importlib.metadata
import inspect
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from bandwright.service.messages import Failure, Id, Name
from bandwright.service.routes import BINARY, JSON, Access, Route

REFUSALS = {
    400: "The call is malformed or past a limit.",
    401: "The key is missing or wrong.",
    403: "The call needs the admin key, or came from a web page.",
    404: "There is no such policy.",
    409: "The event id was used for another decision, or there is no such version.",
    413: "The body is too large.",
    415: "The body is not JSON.",
    503: "The store is unavailable or the service is full. Retry with the same ids.",
}
_KEYS = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "subscription": {"type": "apiKey", "in": "header", "name": "Ocp-Apim-Subscription-Key"},
}


def document(routes: Sequence[Route]) -> dict[str, Any]:
    bodies = [kind for route in routes for kind in (route.body, route.reply) if _is_json(kind)]
    kinds = list(dict.fromkeys([Failure, Name, Id, *bodies]))
    found, components = msgspec.json.schema_components(
        kinds, ref_template="#/components/schemas/{name}"
    )
    schemas, paths = dict(zip(kinds, found, strict=True)), dict[str, dict[str, Any]]()
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "bandwright", "version": importlib.metadata.version("bandwright")},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": _KEYS},
    }


def _is_json(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _operation(route: Route, schemas: dict[Any, Any]) -> dict[str, Any]:
    def content(kind: Any, media: str) -> dict[str, Any]:
        return {JSON: {"schema": schemas[kind]}} if kind in schemas else {media: {}}

    done = {} if route.status == 204 else {"content": content(route.reply, route.media)}
    refused = {
        str(status): {"description": text, "content": content(Failure, JSON)}
        for status, text in REFUSALS.items()
    }
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__ + "_multislot" * ("/multislot/" in route.path),
        "summary": inspect.getdoc(route.handler),
        "description": f"Needs {route.access.value}.",
        "parameters": [
            {
                "name": name,
                "in": "path",
                "required": True,
                "schema": schemas[Name if name == "policy" else Id],
            }
            for name in re.findall(r"\{(\w+)\}", route.path)
        ],
        "responses": {str(route.status): {"description": "Done.", **done}, **refused},
        "security": [] if route.access is Access.OPEN else [{name: []} for name in _KEYS],
    }
    if route.body:
        operation["requestBody"] = {"required": True, "content": content(route.body, BINARY)}
    return operation


def in_words(schema: dict[str, Any]) -> str:
    """A schema's type, for people.

    >>> in_words({"anyOf": [{"type": "array", "items": {"$ref": "#/x/Chosen"}}, {"type": "null"}]})
    'list of Chosen or null'
    """
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "enum" in schema or "anyOf" in schema:
        return " or ".join(schema.get("enum") or map(in_words, schema["anyOf"]))
    return f"list of {in_words(schema['items'])}" if "items" in schema else str(schema.get("type"))
