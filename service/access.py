"""Who may ask: API keys, or with none, only this machine's own programs."""

import hmac
import ipaddress
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from eigenpress.jobs.catalog import Catalog
from eigenpress.jobs.layout import is_job_id
from eigenpress.jobs.log import no_such_job
from eigenpress.jobs.settings import DEFAULT_OWNER
from eigenpress.service.context import Shared
from eigenpress.service.problems import ForeignRequestError, UnauthorizedError, problem_of

router = APIRouter(prefix="/v1/session", tags=["access"])

_COOKIE = "eigenpress"
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class LocalOnly:
    """Without keys, a web page elsewhere could use the service through the user's own browser."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and (header := _foreign_header(Headers(scope=scope))):
            message = f"the {header} header is foreign; set EIGENPRESS_API_KEYS to serve others"
            app = problem_of(ForeignRequestError(message))
        await app(scope, receive, send)


def _foreign_header(headers: Headers) -> str | None:
    host = headers.get("host", "")
    try:
        if "@" in host or not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return "Host"
    except ValueError:
        return "Host"
    return None if headers.get("origin") in (None, f"http://{host}") else "Origin"


def _reading_token(key: str) -> str:
    """Stands for a key in a cookie, without giving away the right to change anything."""
    return hmac.new(key.encode(), b"read", "sha256").hexdigest()


def _match(given: str, owners: dict[str, str]) -> str | None:
    # Digests hide the keys' lengths too, and every key is compared whichever one fits.
    digest = _reading_token(given)
    found = [o for key, o in owners.items() if hmac.compare_digest(_reading_token(key), digest)]
    return found[0] if found else None


async def _owner(request: Request, context: Shared, bearer: Bearer) -> str:
    if not (keys := context.settings.api_keys):
        return DEFAULT_OWNER
    if bearer is not None:
        owner = _match(bearer.credentials, keys)
    elif request.method == "GET" and _COOKIE in request.cookies:
        tokens = {_reading_token(key): owner for key, owner in keys.items()}
        owner = _match(request.cookies[_COOKIE], tokens)
    else:
        raise UnauthorizedError("an API key is needed: send `Authorization: Bearer KEY`")
    if owner is None:
        raise UnauthorizedError("the API key is not known")
    return owner


Owner = Annotated[str, Depends(_owner)]


def _own_job(job_id: str, owner: Owner, context: Shared) -> Catalog:
    if not is_job_id(job_id) or (catalog := context.catalog(job_id)).header.owner != owner:
        raise no_such_job()
    return catalog


OwnJob = Annotated[Catalog, Depends(_own_job)]


@router.post("", status_code=204)
async def open_session(request: Request, response: Response, bearer: Bearer, _: Owner) -> None:
    """Set a cookie that allows reading only, for a browser's images and download links."""
    if bearer is not None:
        token, secure = _reading_token(bearer.credentials), request.url.scheme == "https"
        response.set_cookie(_COOKIE, token, secure=secure, httponly=True, samesite="strict")


@router.delete("", status_code=204)
async def close_session(response: Response) -> None:
    """Clear the cookie."""
    response.delete_cookie(_COOKIE)
