"""Making, listing and changing jobs."""

import logging
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from eigenpress.errors import JobNotFoundError, OptionError
from eigenpress.jobs import changes, creation, layout
from eigenpress.jobs.broker import queue_for
from eigenpress.jobs.catalog import Catalog
from eigenpress.jobs.intake import Part
from eigenpress.jobs.records import FINISHED, DamagedRecordError
from eigenpress.service.access import Owner, OwnJob
from eigenpress.service.context import Context, Shared
from eigenpress.service.schemas import Job, JobForm, Page, form_body
from eigenpress.service.uploads import Upload, received
from eigenpress.service.waiting import Patience

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_LEAST_SECONDS_AN_IMAGE = 0.002


@router.post("", status_code=202, openapi_extra=form_body(with_options=True))
async def create_job(
    request: Request,
    response: Response,
    owner: Owner,
    context: Shared,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Job:
    """Submit images, or ZIPs of them. The answer comes once they are safe in the store."""

    def check_room() -> None:
        repeated = idempotency_key and context.store.stat(
            layout.request_key(owner, idempotency_key)
        )
        if not repeated:
            context.check_room(new_job=True)

    await run_in_threadpool(check_room)
    async with received(request, context.settings) as upload:
        job = await run_in_threadpool(_create, context, owner, upload, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{job.id}"
    return job


@router.put("/{job_id}/parts/{part}", status_code=202, openapi_extra=form_body(with_options=False))
async def add_part(
    request: Request, job: OwnJob, part: Annotated[int, Path(ge=0, le=999_999)], context: Shared
) -> Job:
    """Add images to an open job. Sending the same part again changes nothing."""

    def check_room() -> None:
        job.refresh()
        if all(event.part != part for event in job.events):
            context.check_room(new_job=False)

    def add(upload: Upload) -> Job:
        if upload.fields or not upload.files:
            raise OptionError("a part holds `files` and nothing else; options belong to the job")
        before = job.images_logged
        sent = Part(part, upload.sources(), upload.fingerprint(), context.processes())
        context.offer(job, changes.add_part(job, sent))
        context.note_admitted(0, job.images_logged - before)
        return _describe(context, job)

    await run_in_threadpool(check_room)
    async with received(request, context.settings) as upload:
        return await run_in_threadpool(add, upload)


@router.get("")
def list_jobs(
    owner: Owner,
    context: Shared,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[str, Query(pattern=r"^[0-9a-f.]{0,64}$")] = "",
) -> Page[Job]:
    """The caller's jobs, newest first."""

    def find(name: str) -> Job | None:
        try:
            return _describe(context, context.catalog(layout.listed_job(name)))
        except JobNotFoundError:  # still being made, or being removed
            return None
        except DamagedRecordError as error:
            log.warning("job %s: not listed: %s", layout.listed_job(name), error)
            return None

    names = context.store.names(layout.owner_folder(owner), after=cursor, limit=limit + 1)
    jobs = context.store.each(find, names[:limit])
    following = names[limit - 1] if len(names) > limit else None
    return Page[Job](items=[job for job in jobs if job], next=following)


@router.get("/{job_id}")
async def read_job(
    job: OwnJob, context: Shared, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> Job:
    """The job's state. With `wait`, the answer is held that many seconds or until it finishes."""
    patience = Patience(wait)
    while True:
        answer = await run_in_threadpool(_describe, context, job)
        if answer.state in FINISHED or context.stopping:
            return answer
        if not await patience.pause(left=answer.pending * _LEAST_SECONDS_AN_IMAGE):
            return answer


@router.post("/{job_id}/seal")
def seal_job(job: OwnJob, context: Shared) -> Job:
    """Say that an open job has all its parts."""
    changes.seal(job)
    return _describe(context, job)


@router.post("/{job_id}/cancel")
def cancel_job(job: OwnJob, context: Shared) -> Job:
    """Stop the job, and keep what is finished."""
    changes.cancel(job)
    log.info("job %s: cancel", job.header.id)
    return _describe(context, job)


@router.post("/{job_id}/retry")
def retry_job(job: OwnJob, context: Shared) -> Job:
    """Run a finished job's failed and cancelled images again."""
    context.offer(job, changes.retry(job))
    log.info("job %s: retry", job.header.id)
    return _describe(context, job)


@router.delete("/{job_id}", status_code=204)
def delete_job(job: OwnJob, context: Shared) -> None:
    """Remove the job and all that is stored of it."""
    job.check_exists()
    changes.delete(job)
    context.forget(job.header.id)
    log.info("job %s: deleted", job.header.id)


def _create(context: Context, owner: str, upload: Upload, idempotency_key: str | None) -> Job:
    form = JobForm.parse(upload.fields)
    if not (upload.files or form.open):
        raise OptionError("send at least one file in `files`, or open=true to send parts later")
    request = creation.JobRequest(
        owner=owner,
        options=form.options(),
        keep_inputs=form.keep_inputs,
        reconstructions=form.reconstructions,
        open=form.open,
        sources=upload.sources() if upload.files else None,
        fingerprint=upload.fingerprint(form.model_dump_json()),
        idempotency_key=idempotency_key,
        processes=context.processes(),
    )
    job = context.catalog(
        creation.create_job(context.store, request, context.settings.beat_seconds)
    )
    job.refresh()
    context.offer(job, changes.first_ticket(job, 0))
    context.note_admitted(1, job.images_logged)
    log.info("job %s: accepted, %d images", job.header.id, job.images_logged)
    return _describe(context, job)


def _describe(context: Context, job: Catalog) -> Job:
    queue = queue_for(job.header)
    able = [p for worker in context.workers() for p in worker.processes if queue in p.queues]
    ready = sum(process.ready for process in able)
    return Job(
        **dict(job.progress()),
        **job.header.model_dump(exclude={"owner"}),
        workers=len(able),
        workers_starting=len(able) - ready,
    )
