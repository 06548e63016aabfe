"""`/docs`: the OpenAPI document as a plain page.

FastAPI's own runs a script from another site, on the origin that holds the user's key.
"""

from html import escape
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

router = APIRouter(include_in_schema=False)

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Eigenpress API</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h3 { margin: 2rem 0 0; font: 600 1rem ui-monospace, monospace }
table { border-collapse: collapse; width: 100% }
td { border-top: 1px solid #8884; padding: .2rem 1rem .2rem 0; vertical-align: top }
td:first-child { width: 12rem; font-family: ui-monospace, monospace }
</style><h1>Eigenpress API</h1>
<p>Tools can read this as <a href="openapi.json">OpenAPI</a>. Where the service has keys, send
<code>Authorization: Bearer KEY</code>. Errors are <code>application/problem+json</code>.</p>"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@router.get("/docs")
def reference(request: Request) -> HTMLResponse:
    document = request.app.openapi()
    html = [_HEAD, "<h2>Requests</h2>"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            fields = {each["name"]: each["schema"] for each in operation.get("parameters", [])}
            for body in operation.get("requestBody", {}).get("content", {}).values():
                fields |= body["schema"]["properties"]
            html.append(_section(f"{method.upper()} {path}", operation, fields))
    html.append("<h2>Answers</h2>")
    for name, schema in document["components"]["schemas"].items():
        html.append(_section(name, schema, schema.get("properties", {})))
    return HTMLResponse("".join(html), headers={"Content-Security-Policy": _POLICY})


def _section(title: str, described: dict[str, Any], fields: dict[str, Any]) -> str:
    rows = (
        f"<tr><td>{escape(name)}<td>{escape(_kind(schema))}<td>{_description(schema)}"
        for name, schema in fields.items()
    )
    return f"<h3>{escape(title)}</h3><p>{_description(described)}<table>{''.join(rows)}</table>"


def _description(described: dict[str, Any]) -> str:
    pieces = escape(described.get("description", "")).split("`")
    return "".join(f"<code>{text}</code>" if n % 2 else text for n, text in enumerate(pieces))


def _kind(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        kind = " or ".join(_kind(each) for each in schema["anyOf"] if each.get("type") != "null")
    elif "items" in schema:
        kind = f"list of {_kind(schema['items'])}"
    else:
        named = schema.get("$ref", "").rpartition("/")[2]
        kind = named or " | ".join(schema.get("enum", [])) or schema.get("format", schema["type"])
    default = schema.get("default")
    return kind if default in (None, "") else f"{kind}; by default {str(default).lower()}"
