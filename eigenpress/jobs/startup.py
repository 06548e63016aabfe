"""What the API and a worker do before anything else."""

import logging

from eigenpress.errors import StoreError
from eigenpress.jobs import layout
from eigenpress.jobs.settings import Settings, without_password
from eigenpress.jobs.stores import open_store

log = logging.getLogger(__name__)


def start_logging() -> None:
    line = "%(asctime)s %(levelname)s [%(process)d] %(message)s"
    logging.basicConfig(level=logging.WARNING, format=line, force=True)
    ours = logging.getLogger("eigenpress")
    ours.handlers.clear()
    ours.setLevel(logging.INFO)
    ours.propagate = True


def start_up(settings: Settings) -> None:
    """Refuse a store that jobs would not be safe in. One that is only down may come back."""
    start_logging()
    store = open_store(settings.store_url)
    log.info("jobs are stored in %s", without_password(settings.store_url))
    try:
        layout.check_version(store)
        layout.check_create_only(store)
    except layout.UnfitStoreError:
        raise
    except StoreError as error:
        log.warning("%s; starting anyway", error)
