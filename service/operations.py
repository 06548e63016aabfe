"""Health, metrics, and what the service says about itself."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from eigenpress.jobs.broker import ANY_QUEUE
from eigenpress.jobs.layout import check_version
from eigenpress.service.access import Owner
from eigenpress.service.context import Context, Shared

router = APIRouter(tags=["operations"])

_COUNTERS = {
    "images": ("status", "Images finished."),
    "pixels": ("status", "Pixels of the images finished."),
    "bytes": ("kind", "Bytes of the images that succeeded, as sent and as compressed."),
    "retries": ("reason", "Batches taken up again, by how the attempt before ended."),
    "stage_seconds": ("stage", "Time spent in each stage of a batch."),
}


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz")
def ready(context: Shared) -> dict[str, str]:
    """The store takes writes and the broker answers."""
    check_version(context.store)
    context.store.probe()
    context.broker.length(ANY_QUEUE)
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(context: Shared, _: Owner) -> Response:
    """The backlog and every live worker's totals, for Prometheus."""
    return Response(generate_latest(_Metrics(context)), media_type="text/plain; version=0.0.4")


@router.get("/v1/service")
def about(context: Shared, owner: Owner) -> dict[str, Any]:
    """The caller's name, the limits, and the live workers."""
    settings = context.settings
    limits = {name: value for name, value in vars(settings).items() if name.startswith("max_")}
    return {
        "version": version("eigenpress"),
        "owner": owner,
        "keys_required": bool(settings.api_keys),
        "limits": limits | asdict(settings.limits),
        "workers": [
            {
                "name": worker.name,
                "devices": [process.device for process in worker.processes],
                "starting": sum(not process.ready for process in worker.processes),
            }
            for worker in context.workers()
        ],
    }


class _Metrics(Collector):
    """Workers leave their totals in the store, so only the API needs to be scraped."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        backlog, workers = self._context.backlog(), self._context.workers()
        yield GaugeMetricFamily("eigenpress_backlog_jobs", "Jobs with work left.", backlog.jobs)
        yield GaugeMetricFamily("eigenpress_backlog_images", "Images not finished.", backlog.images)
        processes = GaugeMetricFamily("eigenpress_processes", "Ready to work.", labels=["device"])
        devices = [p.device for worker in workers for p in worker.processes if p.ready]
        for device in sorted({"cpu", *devices}):
            processes.add_metric([device], devices.count(device))
        yield processes
        for name, (label, meaning) in _COUNTERS.items():
            family = CounterMetricFamily(
                f"eigenpress_{name}", meaning, labels=["worker", "device", label]
            )
            for worker in workers:
                for metric, device, value, amount in worker.counts:
                    if metric == name:
                        family.add_metric([worker.name, device, value], amount)
            yield family
