"""Messages to workers, through Celery. They are hints: the sweep makes up for any that is lost."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

from celery import Celery
from kombu import Queue
from kombu.exceptions import KombuError
from redis import RedisError

from eigenpress.errors import EigenpressError, OptionError
from eigenpress.jobs.claims import Ticket
from eigenpress.jobs.layout import Unit
from eigenpress.jobs.records import Header
from eigenpress.jobs.settings import without_password

log = logging.getLogger(__name__)

ANY_QUEUE, GPU_QUEUE = "eigenpress", "eigenpress-gpu"
BATCH_TASK, PREVIEW_TASK = "eigenpress.batch", "eigenpress.preview"


class BrokerError(EigenpressError):
    """The broker cannot be reached."""

    code = "broker_unavailable"


def queue_for(header: Header) -> str:
    return GPU_QUEUE if header.options["device"] == "gpu" else ANY_QUEUE


def ticket_from(job: str, unit: str, attempt: int) -> Ticket:
    """The inverse of what `Broker.offer` sends."""
    return Ticket(job, Unit.parse(unit), attempt)


class Broker:
    def __init__(self, url: str) -> None:
        self.app = Celery("eigenpress", set_as_current=False)
        self.app.conf.update(
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            # Without acknowledgements, a process takes a message only when it is free to run it.
            task_queues=[Queue(name, no_ack=True) for name in (ANY_QUEUE, GPU_QUEUE)],
            task_default_queue=ANY_QUEUE,
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0, "interval_step": 0},
            broker_connection_retry_on_startup=True,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            **_transport_settings(url),
        )

    def offer(self, ticket: Ticket, queue: str) -> None:
        self.send(BATCH_TASK, [ticket.job, str(ticket.unit), ticket.attempt], queue)

    def send(self, task: str, arguments: list[Any], queue: str = ANY_QUEUE) -> bool:
        """`arguments` start with the job's id."""
        try:
            with _translated():
                self.app.send_task(task, arguments, queue=queue)
        except BrokerError as error:
            log.warning("job %s: not queued for now: %s", arguments[0], error)
            return False
        return True

    def length(self, queue: str) -> int:
        with self._channel() as channel:
            return int(channel.queue_declare(queue).message_count)

    def take(self, queue: str) -> tuple[str, list[Any]] | None:
        """The next message's task and arguments, without waiting."""
        with self._channel() as channel:
            if (message := channel.basic_get(queue, no_ack=True)) is None:
                return None
            message.accept = {"application/json"}
            return message.headers["task"], message.decode()[0]

    @contextmanager
    def _channel(self) -> Iterator[Any]:
        with _translated(), self.app.pool.acquire(block=True) as connection:
            yield connection.ensure_connection(max_retries=0).default_channel


def _transport_settings(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    # Unlike `broker_url`, these are not overruled by another program's CELERY_BROKER_URL.
    urls = {"broker_read_url": url, "broker_write_url": url}
    if parts.scheme == "filesystem" and parts.path:
        return dict.fromkeys(urls, "filesystem://localhost") | {
            "broker_transport": "eigenpress.jobs.folder_broker:Transport",
            "broker_transport_options": {"folder": unquote(parts.path)},
        }
    if parts.scheme in ("redis", "rediss"):
        timeouts = {"socket_connect_timeout": 1, "socket_timeout": 3, "socket_keepalive": True}
        return urls | {"broker_transport_options": timeouts}
    raise OptionError(
        "EIGENPRESS_BROKER_URL must be redis://host, rediss://host or filesystem:///folder, "
        f"not {without_password(url)}"
    )


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (KombuError, RedisError, OSError) as error:
        raise BrokerError(f"the broker cannot be reached: {error}") from error
