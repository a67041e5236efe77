"""`/openapi.json`, generated from the routes and their models."""

import inspect
import re
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from wakeline_api.routing import Dialect, Route

_BINARY = {"schema": {"type": "string", "format": "binary"}}


def openapi_document(dialects: list[Dialect]) -> dict[str, Any]:
    routes = [(dialect, route) for dialect in dialects for route in dialect.routes]
    types = [
        kind for d, r in routes for kind in (r.reply, r.body, d.error_reply) if kind not in (None, bytes)
    ]
    references, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in dict.fromkeys(types)],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {kind: schema for (kind, _), schema in references.items()}
    paths: dict[str, dict[str, Any]] = {}
    for dialect, route in routes:
        for pattern in route.paths:
            path = re.sub(r"\{(\w+):[^/]*\}", r"{\1}", pattern)
            paths.setdefault(path, {})[route.method.lower()] = _operation(dialect, route, path, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "wakeline", "version": version("wakeline"), "license": {"name": "Apache-2.0"}},
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
        },
    }


def _operation(dialect: Dialect, route: Route, path: str, schemas: dict[Any, Any]) -> dict[str, Any]:
    def content(kind: Any, media_type: str = "application/json") -> dict[str, Any]:
        return {route.bytes_media_type: _BINARY} if kind is bytes else {media_type: {"schema": schemas[kind]}}

    responses: dict[str, Any] = {
        str(status): {"description": HTTPStatus(status).phrase}
        | ({} if route.reply is None else {"content": content(route.reply)})
        for status in route.statuses
    }
    if route.also_as:
        responses["200"]["content"][route.also_as] = {"schema": {"type": "string"}}
    responses["default"] = {
        "description": "Error",
        "content": content(dialect.error_reply, dialect.error_media_type),
    }
    if route.errors_also_as:
        responses["default"]["content"][route.errors_also_as] = {"schema": {"type": "string"}}
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n")
    operation = {
        "operationId": re.sub(r"\W+", "_", f"{route.method.lower()}{path}").strip("_"),
        "tags": [dialect.name],
        "summary": summary,
        "description": description.strip(),
        "security": [{"bearer": [route.scope]}] if route.scope else [],
        "parameters": _parameters(route, path),
        "responses": responses,
    }
    if route.body is not None:
        operation["requestBody"] = {"content": content(route.body, route.body_media_type)}
    return operation


def _parameters(route: Route, path: str) -> list[dict[str, Any]]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", path)
    ]
    query = route.query.model_json_schema() if route.query else {}
    for name, schema in query.get("properties", {}).items():
        # A parameter is absent rather than null.
        plain = next((option for option in schema.get("anyOf", ()) if option != {"type": "null"}), schema)
        parameters.append(
            {
                "name": name,
                "in": "query",
                "required": name in query.get("required", ()),
                "description": schema.get("description", ""),
                "schema": {key: value for key, value in plain.items() if key not in ("title", "description")},
            }
        )
    return parameters
