"""Every error as `application/problem+json`."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from eigenpress import errors
from eigenpress.jobs.broker import BrokerError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
RETRY_SECONDS = 3


class UnauthorizedError(errors.EigenpressError):
    code = "unauthorized"


class ForeignRequestError(errors.EigenpressError):
    code = "foreign_request"


class BacklogError(errors.EigenpressError):
    code = "backlog_full"


_STATUSES: dict[type[Exception], int] = {
    UnauthorizedError: 401,
    ForeignRequestError: 403,
    errors.JobNotFoundError: 404,
    errors.JobStateError: 409,
    errors.LimitError: 413,
    BacklogError: 429,
    errors.StoreError: 503,
    BrokerError: 503,
    errors.StoreFullError: 507,
    errors.EigenpressError: 422,
}


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    statuses: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": ProblemDetails.model_json_schema()}},
    }
    for statuses, description in [("4XX", "A wrong request"), ("5XX", "Try again later")]
}


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    headers = dict(headers or {})
    if status in (429, 503, 507):
        headers["Retry-After"] = str(RETRY_SECONDS)
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    body = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def problem_of(error: errors.EigenpressError) -> JSONResponse:
    status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    return problem(status, error.code, str(error))


def describe_invalid(mistakes: Any) -> str:
    """pydantic's list of errors as one sentence."""
    return "; ".join(f"{mistake['loc'][-1]}: {mistake['msg']}" for mistake in mistakes)


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(errors.EigenpressError)
    async def ours(request: Request, error: errors.EigenpressError) -> JSONResponse:
        if isinstance(error, errors.StoreError):
            log.warning("%s %r: %s", request.method, request.url.path, error)
        return problem_of(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem_of(errors.OptionError(describe_invalid(error.errors())))

    @app.exception_handler(HTTPException)
    async def routing(_: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        return problem(error.status_code, code, error.detail, error.headers)

    @app.exception_handler(Exception)
    async def unexpected(*_: Any) -> JSONResponse:
        return problem(500, "internal_error", "something went wrong; the service's log says what")
