"""A job's reports and files."""

import mimetypes
import posixpath
import re
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse

from eigenpress.errors import JobNotFoundError, OptionError
from eigenpress.jobs.broker import PREVIEW_TASK
from eigenpress.jobs.catalog import Image
from eigenpress.jobs.previews import PreviewRequest
from eigenpress.jobs.records import FileKind
from eigenpress.jobs.stores.base import CHUNK_BYTES, Span, Store
from eigenpress.report import Status
from eigenpress.service import exports
from eigenpress.service.access import OwnJob
from eigenpress.service.context import Context, Shared
from eigenpress.service.schemas import ImagePage, ImageReport
from eigenpress.service.waiting import Patience

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

_LIST_FIELDS = ("singular_values", "curve", "band_rmse", "ranks")
_PREVIEW_WAIT_SECONDS = 2
_PREVIEW_REPEAT_SECONDS = 10
_MOST = 2**31 - 1
_BINARY = "application/octet-stream"

Number = Annotated[int | None, Query(ge=0, le=_MOST)]


def _image(job: OwnJob, n: Annotated[int, Path(ge=0)]) -> Image:
    return job.image(n)


async def _numbers(start: Number = None, stop: Number = None) -> range:
    return range(start or 0, _MOST if stop is None else stop)


Numbers = Annotated[range, Depends(_numbers)]
Finished = Annotated[Image, Depends(_image)]


def _bytes_of(*media_types: str) -> dict[str, Any]:
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


@router.get("/images", response_model=ImagePage)
def list_images(
    job: OwnJob,
    status: Status | None = None,
    sort: Literal["n", "worst"] = "n",
    start: Annotated[int, Query(ge=0, le=_MOST, description="The lowest `n`.")] = 0,
    cursor: Number = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    brief: Annotated[bool, Query(description="Leave out the long lists.")] = False,
) -> Response:
    """The reports of the finished images. `worst` puts failures first, then the lowest PSNR."""
    if sort == "worst":
        images = job.worst(cursor, limit + 1, status)
    else:
        images = job.page(start if cursor is None else cursor + 1, limit + 1, status)
    items = [image.as_json() for image in images[:limit]]
    if brief:
        items = [{k: v for k, v in item.items() if k not in _LIST_FIELDS} for item in items]
    progress = job.progress()
    total = progress.total - progress.pending
    if status:
        total = getattr(progress, "succeeded" if status == "ok" else status)
    following = str(items[-1]["n"]) if len(images) > limit else None
    return JSONResponse({"items": items, "next": following, "total": total})


@router.get("/images/{n}/report", response_model=ImageReport)
async def read_report(image: Finished) -> Response:
    """One image's report."""
    return JSONResponse(image.as_json())


@router.get("/images/{n}/compressed", **_bytes_of(_BINARY))
def read_compressed(image: Finished, context: Shared) -> Response:
    """The `.eigp` file. With `together`, it is that of the image's group."""
    return _download(context.store, image, "compressed")


@router.get("/images/{n}/reconstruction", **_bytes_of("image/png", "image/tiff", _BINARY))
def read_reconstruction(image: Finished, context: Shared) -> Response:
    """What the `.eigp` file decodes to, in a lossless format."""
    return _download(context.store, image, "reconstruction")


@router.get("/images/{n}/thumbnail", **_bytes_of("image/jpeg"))
def read_thumbnail(image: Finished, context: Shared) -> Response:
    """A small JPEG of the reconstruction."""
    return Response(
        b"".join(context.store.stream(_span(image, "thumbnail"))), media_type="image/jpeg"
    )


@router.get("/images/{n}/preview", responses={202: {"description": "Not made yet; ask again"}})
async def read_preview(
    job: OwnJob,
    image: Finished,
    context: Shared,
    frame: Annotated[int, Query(ge=0, le=_MOST)] = 0,
    column: Number = None,
    row: Number = None,
) -> Response:
    """What the page shows of one image, or of one tile of it. A worker makes it on first use."""
    tile = None if column is None or row is None else (column, row)
    name = "-".join(map(str, (*image.id, frame, *(tile or ()))))
    request = PreviewRequest(
        key=job.keys[f"previews/{name}"],
        compressed=_span(image, "compressed"),
        member=image.report["member"],
        source=image.source,
        frame=frame,
        tile=tile,
    )
    patience = Patience(_PREVIEW_WAIT_SECONDS)
    while not (preview := await run_in_threadpool(_find_preview, context, job.header.id, request)):
        if not await patience.pause():
            return JSONResponse({}, 202)
    return Response(preview, media_type="application/json")


@router.get("/archive", **_bytes_of("application/zip"))
def read_archive(
    job: OwnJob, numbers: Numbers, only: Literal["compressed", "reconstructions"] | None = None
) -> Response:
    """All that is finished, or the images with `start` <= n < `stop`, as a streamed ZIP."""
    job.check_exists()
    return _attachment(exports.archive(job, numbers, only), f"eigenpress-{job.header.id[:8]}.zip")


@router.get("/report.csv", **_bytes_of("text/csv"))
def read_table(job: OwnJob, numbers: Numbers) -> Response:
    """The reports as a table."""
    job.check_exists()
    return _attachment(exports.table(job, numbers), f"eigenpress-{job.header.id[:8]}.csv")


def _find_preview(context: Context, job_id: str, request: PreviewRequest) -> bytes | None:
    if preview := context.store.read(request.key):
        return preview
    if message := context.store.read(request.problem_key):
        raise OptionError(message.decode())
    now = time.monotonic()
    asked = {key: at for key, at in context.previews_asked.copy().items() if at > now}
    if request.key not in asked and context.broker.send(
        PREVIEW_TASK, [job_id, request.model_dump(mode="json")]
    ):
        context.previews_asked = asked | {request.key: now + _PREVIEW_REPEAT_SECONDS}
    return None


def _span(image: Image, kind: FileKind) -> Span:
    if kind not in image.files:
        status = image.report["status"]
        reason = "the job stores none" if status == "ok" else f"its status is {status}"
        raise JobNotFoundError(f"image {image.n} has no {kind} file: {reason}")
    return image.files[kind]


def _download(store: Store, image: Image, kind: FileKind) -> Response:
    span = _span(image, kind)
    # A small file is read first, so that a store in trouble gives an error and not half a body.
    body = b"".join(store.stream(span)) if span.size <= 8 * CHUNK_BYTES else store.stream(span)
    response = _attachment(body, posixpath.basename(image.paths[kind]))
    response.headers["Content-Length"] = str(span.size)
    return response


def _attachment(body: bytes | Iterator[bytes], name: str) -> Response:
    plain = re.sub(r"[^A-Za-z0-9 ._()-]", "_", name)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    headers = {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}
    media_type = mimetypes.types_map.get(posixpath.splitext(name)[1], _BINARY)
    if isinstance(body, bytes):
        return Response(body, headers=headers, media_type=media_type)
    return StreamingResponse(body, headers=headers, media_type=media_type)
