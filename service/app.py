"""The FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI

from eigenpress.jobs.settings import Settings
from eigenpress.service import (
    access,
    image_routes,
    job_routes,
    operations,
    page,
    problems,
    reference,
)
from eigenpress.service.context import Context


def create_app(settings: Settings) -> FastAPI:
    app = FastAPI(
        title="Eigenpress",
        summary="Batch image compression by truncated SVD",
        version=version("eigenpress"),
        responses=problems.RESPONSES,
        docs_url=None,
        redoc_url=None,
    )
    app.state.context = Context(settings)
    problems.answer_errors_as_problems(app)
    for module in (job_routes, image_routes, operations, access, page, reference):
        app.include_router(module.router)
    if not settings.api_keys:
        app.add_middleware(access.LocalOnly)
    return app
